/* Conjugate gradients on a sparse symmetric matrix. The size is the number of rows. */
#include "common.h"

enum { PER_ROW = 4, STEPS = 8, DIAGONAL = 20 };

static double dot(int rows, const double *a, const double *b) {
    double sum = 0;
    for (int i = 0; i < rows; i++)
        sum += a[i] * b[i];
    return sum;
}

/* The matrix has -1 at each listed column of each row, and again in the mirror image of that. */
static void multiply(int rows, const int *columns, const double *vector, double *product) {
    for (int i = 0; i < rows; i++)
        product[i] = DIAGONAL * vector[i];
    for (int i = 0; i < rows * PER_ROW; i++) {
        int row = i / PER_ROW;
        product[row] -= vector[columns[i]];
        product[columns[i]] -= vector[row];
    }
}

int main(int argc, char **argv) {
    int rows = size_from(argc, argv, 100);
    int *columns = allocate(rows, PER_ROW * sizeof *columns);
    double *solution = allocate(rows, sizeof *solution);
    double *residual = allocate(rows, sizeof *residual);
    double *direction = allocate(rows, sizeof *direction);
    double *product = allocate(rows, sizeof *product);
    for (int i = 0; i < rows * PER_ROW; i++)
        columns[i] = (int)(next() % rows);
    for (int i = 0; i < rows; i++)
        residual[i] = direction[i] = uniform();

    sim_phase("kernel");
    for (int step = 0; step < STEPS; step++) {
        multiply(rows, columns, direction, product);
        double before = dot(rows, residual, residual);
        double alpha = before / dot(rows, direction, product);
        for (int i = 0; i < rows; i++) {
            solution[i] += alpha * direction[i];
            residual[i] -= alpha * product[i];
        }
        double beta = dot(rows, residual, residual) / before;
        for (int i = 0; i < rows; i++)
            direction[i] = residual[i] + beta * direction[i];
    }
    printf("%.9g\n", dot(rows, solution, solution));
    return 0;
}
