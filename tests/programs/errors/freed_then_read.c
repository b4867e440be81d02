// expect: use-after-free at line 9
#include <stdlib.h>

int main(void) {
    int *total = calloc(1, sizeof *total);
#ifndef FIXED
    free(total);
#endif
    int copy = *total;
#ifdef FIXED
    free(total);
#endif
    return copy == 12345;
}
