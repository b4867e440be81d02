// expect: out-of-bounds at line 12
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    int *keys = calloc(4, sizeof *keys);
    int at = 3;
#ifdef FIXED
    while (at >= 0 && keys[at] < 5)
        at--;
#else
    while (keys[at] < 5 && at >= 0)
        at--;
#endif
    printf("%d\n", at < 3);
    free(keys);
}
