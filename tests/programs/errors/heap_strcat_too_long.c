// expect: out-of-bounds at line 13
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
#ifdef FIXED
    char *path = calloc(16, 1);
#else
    char *path = calloc(8, 1);
#endif
    strcpy(path, "/tmp/");
    strcat(path, "notes");
    printf("%c\n", path[0]);
    free(path);
}
