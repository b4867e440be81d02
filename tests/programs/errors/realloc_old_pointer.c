// expect: use-after-free at line 12
#include <stdlib.h>

int main(void) {
    int *items = calloc(8, sizeof *items);
    int *neighbour = malloc(8);
    int *fifth = items + 4;
    items = realloc(items, 100000 * sizeof *items);
#ifdef FIXED
    fifth = items + 4;
#endif
    *fifth = 1;
    free(items);
    free(neighbour);
}
