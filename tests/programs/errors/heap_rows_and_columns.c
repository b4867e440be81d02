// expect: out-of-bounds at line 14
#include <stdlib.h>

int main(void) {
    int *grid[2] = {calloc(3, sizeof(int)), calloc(3, sizeof(int))};
    int sum = 0;
    for (int row = 0; row < 2; row++) {
#ifdef FIXED
        int columns = 3;
#else
        int columns = 4;
#endif
        for (int column = 0; column < columns; column++)
            sum += grid[row][column];
    }
    free(grid[0]);
    free(grid[1]);
    return sum < 0;
}
