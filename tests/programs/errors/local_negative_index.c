// expect: out-of-bounds at line 10
#include <stdio.h>

int main(void) {
    int counts[7] = {0};
    int day = -8;
#ifdef FIXED
    counts[(day % 7 + 7) % 7]++;
#else
    counts[day % 7]++;
#endif
    printf("%d\n", counts[0]);
}
