/* Adds up a matrix twice: row by row, and then column by column. */
#include <carat_sim.h>
#include <stdio.h>
#include <string.h>

enum { ROWS = 1024, COLUMNS = 512 };

static long matrix[ROWS][COLUMNS];

int main(void) {
    long sum = 0;
    memset(matrix, 0, sizeof matrix);
    sim_phase("rows");
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++)
            sum += matrix[row][column];
    sim_phase("columns");
    for (int column = 0; column < COLUMNS; column++)
        for (int row = 0; row < ROWS; row++)
            sum += matrix[row][column];
    sim_phase("end");
    printf("%ld\n", sum);
    return 0;
}
