// expect: out-of-bounds at line 12
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
    int *old = calloc(4, sizeof *old);
    int *new = calloc(8, sizeof *new);
#ifdef FIXED
    memcpy(new, old, 4 * sizeof *old);
#else
    memcpy(new, old, 8 * sizeof *old);
#endif
    printf("%d\n", new[0]);
    free(old);
    free(new);
}
