// expect: use-after-free at line 12
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
    char *name = strdup("a name that is long enough");
    char *end = name + 20;
#ifndef FIXED
    free(name);
#endif
    printf("[%s]\n", end);
#ifdef FIXED
    free(name);
#endif
}
