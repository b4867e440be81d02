// expect: use-after-free at line 11
#include <stdlib.h>

int main(void) {
    long *first = malloc(32);
    free(first);
    long *second = malloc(32);
#ifdef FIXED
    *second = 1;
#else
    *first = 1;
#endif
    free(second);
}
