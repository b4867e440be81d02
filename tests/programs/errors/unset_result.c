// expect: uninitialised at line 15
#include <stdio.h>

static int sign(int number) {
    if (number > 0)
        return 1;
    if (number < 0)
        return -1;
#ifdef FIXED
    return 0;
#endif
}

int main(void) {
    if (sign(0) == 1)
        puts("positive");
}
