// expect: uninitialised at line 11
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    int *seen = calloc(2, sizeof *seen);
    seen = realloc(seen, 4 * sizeof *seen);
#ifdef FIXED
    seen[2] = seen[3] = 0;
#endif
    if (seen[3])
        puts("seen");
    free(seen);
}
