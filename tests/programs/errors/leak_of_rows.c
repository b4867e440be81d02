// expect: leak at line 7
#include <stdlib.h>

int main(void) {
    int **grid = malloc(3 * sizeof *grid);
    for (int i = 0; i < 3; i++)
        grid[i] = calloc(3, sizeof(int));
#ifdef FIXED
    for (int i = 0; i < 3; i++)
        free(grid[i]);
#endif
    free(grid);
}
