// expect: uninitialised at line 12
#include <stdio.h>

int main(void) {
    int age;
#ifdef FIXED
    if (sscanf("ten", "%d", &age) != 1)
        return 0;
#else
    sscanf("ten", "%d", &age);
#endif
    if (age > 17)
        puts("adult");
}
