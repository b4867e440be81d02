// expect: out-of-bounds at line 6
#include <stdio.h>

static void divide(int top, int bottom, int *results) {
    results[0] = top / bottom;
    results[1] = top % bottom;
}

int main(void) {
#ifdef FIXED
    int result[2];
#else
    int result[1];
#endif
    divide(7, 2, result);
    printf("%d\n", result[0]);
}
