// expect: uninitialised at line 10
#include <stdlib.h>

int main(void) {
    int table[4] = {5, 6, 7, 8};
    unsigned *slot = malloc(sizeof *slot);
#ifdef FIXED
    *slot = 1;
#endif
    int value = table[*slot % 4];
    free(slot);
    return value == 0;
}
