// expect: out-of-bounds at line 13
#include <stdlib.h>

int main(void) {
    char *rows[200];
    for (int i = 0; i < 200; i++)
        rows[i] = calloc(1000, 1);
#ifdef FIXED
    int column = 220;
#else
    int column = 2200;
#endif
    rows[0][column] = 1;
    for (int i = 0; i < 200; i++)
        free(rows[i]);
}
