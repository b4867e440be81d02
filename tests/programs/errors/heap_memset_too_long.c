// expect: out-of-bounds at line 11
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
    short *flags = malloc(20 * sizeof *flags);
#ifdef FIXED
    memset(flags, 0, 20 * sizeof *flags);
#else
    memset(flags, 0, 20 * sizeof(int));
#endif
    printf("%d\n", flags[3]);
    free(flags);
}
