// expect: out-of-bounds at line 13
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
    const char *name = "frame";
#ifdef FIXED
    char *copy = malloc(strlen(name) + 1);
#else
    char *copy = malloc(strlen(name));
#endif
    strcpy(copy, name);
    printf("%c\n", copy[0]);
    free(copy);
}
