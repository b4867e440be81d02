// expect: out-of-bounds at line 12
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    int count = 6;
#ifdef FIXED
    long *times = malloc(count * sizeof *times);
#else
    long *times = malloc(count);
#endif
    times[0] = 7;
    printf("%d\n", count);
    free(times);
}
