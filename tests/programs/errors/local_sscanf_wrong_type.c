// expect: out-of-bounds at line 10
#include <stdio.h>

int main(void) {
#ifdef FIXED
    int port = 0;
#else
    short port = 0;
#endif
    sscanf("80", "%d", &port);
    printf("%d\n", port);
}
