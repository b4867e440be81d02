/* Solves a random linear programme by the simplex method. The size is the number of constraints. */
#include <math.h>

#include "common.h"

enum { MOST_PIVOTS = 40 };
#define TINY 1e-9

struct tableau {
    int rows, columns; /* the last row is the objective, and the last column the limits */
    double **cell;
    int *basic, *spare; /* the variable of each row, and of each column */
    double *scale;      /* of each column */
    struct {
        long pivots, skipped;
    } *counts;
};

static struct tableau *random_tableau(int constraints, int variables) {
    struct tableau *t = allocate(1, sizeof *t);
    t->rows = constraints;
    t->columns = variables;
    t->cell = (double **)allocate(t->rows + 1, sizeof *t->cell);
    t->basic = allocate(t->rows, sizeof *t->basic);
    t->spare = allocate(t->columns, sizeof *t->spare);
    t->scale = allocate(t->columns, sizeof *t->scale);
    t->counts = allocate(1, sizeof *t->counts);
    for (int row = 0; row <= t->rows; row++)
        t->cell[row] = allocate(t->columns + 1, sizeof(double));
    for (int row = 0; row < t->rows; row++) {
        for (int column = 0; column < t->columns; column++)
            t->cell[row][column] = next() % 4 ? uniform() : 0;
        t->cell[row][t->columns] = 1 + uniform();
        t->basic[row] = t->columns + row;
    }
    for (int column = 0; column < t->columns; column++) {
        t->cell[t->rows][column] = -1 - uniform();
        t->spare[column] = column;
    }
    return t;
}

static void measure_columns(struct tableau *t) {
    for (int column = 0; column < t->columns; column++)
        t->scale[column] = 1;
    for (int row = 0; row < t->rows; row++) {
        for (int column = 0; column < t->columns; column++)
            t->scale[column] += t->cell[row][column] * t->cell[row][column];
    }
}

/* The column along whose edge the objective rises most steeply, or -1. */
static int entering(struct tableau *t) {
    int best = -1;
    double steepest = TINY;
    measure_columns(t);
    for (int column = 0; column < t->columns; column++) {
        double slope = -t->cell[t->rows][column] / sqrt(t->scale[column]);
        if (slope > steepest) {
            steepest = slope;
            best = column;
        }
    }
    return best;
}

/* The row whose limit is met first, or -1. */
static int leaving(struct tableau *t, int column) {
    int best = -1;
    for (int row = 0; row < t->rows; row++) {
        if (t->cell[row][column] <= TINY) {
            t->counts->skipped++;
            continue;
        }
        double room = t->cell[row][t->columns] / t->cell[row][column];
        if (best < 0 || room < t->cell[best][t->columns] / t->cell[best][column])
            best = row;
    }
    return best;
}

static void pivot(struct tableau *t, int row, int column) {
    double inverse = 1 / t->cell[row][column];
    for (int i = 0; i <= t->rows; i++) {
        if (i == row)
            continue;
        for (int j = 0; j <= t->columns; j++) {
            if (j != column)
                t->cell[i][j] -= t->cell[row][j] * t->cell[i][column] * inverse;
        }
        t->cell[i][column] *= -inverse;
    }
    for (int j = 0; j <= t->columns; j++)
        t->cell[row][j] *= inverse;
    t->cell[row][column] = inverse;
    int variable = t->basic[row];
    t->basic[row] = t->spare[column];
    t->spare[column] = variable;
    t->counts->pivots++;
}

static int variables_in_use(const struct tableau *t) {
    int count = 0;
    for (int row = 0; row < t->rows; row++)
        count += t->basic[row] < t->columns && t->cell[row][t->columns] > TINY;
    return count;
}

int main(int argc, char **argv) {
    int constraints = size_from(argc, argv, 16);
    struct tableau *t = random_tableau(constraints, 2 * constraints);
    sim_phase("kernel");
    while (t->counts->pivots < MOST_PIVOTS) {
        int column = entering(t);
        int row = column < 0 ? -1 : leaving(t, column);
        if (row < 0)
            break;
        pivot(t, row, column);
    }
    sim_phase("report");
    printf("%.5g after %ld pivots, with %d variables\n", t->cell[t->rows][t->columns],
           t->counts->pivots, variables_in_use(t));
    return 0;
}
