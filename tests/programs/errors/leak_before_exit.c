// expect: leak at line 5
#include <stdlib.h>

static void fill(void) {
    long *lost = malloc(64);
    lost[0] = 1;
#ifdef FIXED
    free(lost);
#endif
}

int main(void) {
    char *still_held = malloc(8);
    still_held[0] = 1;
    fill();
    exit(0);
}
