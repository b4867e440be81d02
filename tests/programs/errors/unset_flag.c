// expect: uninitialised at line 18
#include <stdio.h>

static int has_negative(const int *values, int count) {
#ifdef FIXED
    int found = 0;
#else
    int found;
#endif
    for (int i = 0; i < count; i++)
        if (values[i] < 0)
            found = 1;
    return found;
}

int main(void) {
    int values[] = {1, 2, 3};
    if (has_negative(values, 3))
        puts("some");
}
