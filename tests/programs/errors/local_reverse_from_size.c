// expect: out-of-bounds at line 12
#include <stdio.h>

int main(void) {
    int digits[4] = {1, 2, 3, 4};
    int reversed[4];
#ifdef FIXED
    for (int i = 0; i < 4; i++)
        reversed[i] = digits[3 - i];
#else
    for (int i = 0; i < 4; i++)
        reversed[i] = digits[4 - i];
#endif
    printf("%d\n", reversed[3] > 0);
}
