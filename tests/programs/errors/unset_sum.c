// expect: uninitialised at line 12
#include <stdio.h>

int main(void) {
#ifdef FIXED
    int sum = 0;
#else
    int sum;
#endif
    for (int i = 0; i < 4; i++)
        sum += i;
    printf("%d\n", sum);
}
