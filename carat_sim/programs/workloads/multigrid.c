/* Solves Poisson's equation in a cube, by V-cycles over ever coarser grids. The size is the points.
 */
#include <math.h>

#include "common.h"

enum { MOST_LEVELS = 10, CYCLES = 3, SWEEPS = 2 };

struct grid {
    int side; /* with a border of zeros */
    double *solution, *wanted, *residual;
};

static struct {
    int levels;
    struct grid grids[MOST_LEVELS];
    double *errors; /* after each cycle */
    long *updates;  /* on each level */
} problem;

static inline long at(const struct grid *grid, int x, int y, int z) {
    return ((long)x * grid->side + y) * grid->side + z;
}

static inline double neighbours(const struct grid *grid, long here) {
    const double *u = grid->solution;
    long row = grid->side;
    long plane = row * row;
    return u[here - 1] + u[here + 1] + u[here - row] + u[here + row] + u[here - plane] +
           u[here + plane];
}

/* Red points first, and then black ones. */
static void smooth(int level) {
    struct grid *grid = &problem.grids[level];
    for (int pass = 0; pass < 2 * SWEEPS; pass++) {
        for (int x = 1; x < grid->side - 1; x++) {
            for (int y = 1; y < grid->side - 1; y++) {
                for (int z = 1 + (x + y + pass) % 2; z < grid->side - 1; z += 2) {
                    long here = at(grid, x, y, z);
                    grid->solution[here] = (grid->wanted[here] + neighbours(grid, here)) / 6;
                }
                problem.updates[level]++;
            }
        }
    }
}

static double find_residual(struct grid *grid) {
    double squares = 0;
    for (int x = 1; x < grid->side - 1; x++) {
        for (int y = 1; y < grid->side - 1; y++) {
            for (int z = 1; z < grid->side - 1; z++) {
                long here = at(grid, x, y, z);
                double left =
                    grid->wanted[here] + neighbours(grid, here) - 6 * grid->solution[here];
                grid->residual[here] = left;
                squares += left * left;
            }
        }
    }
    return sqrt(squares);
}

static void coarsen(const struct grid *fine, struct grid *coarse) {
    const double *r = fine->residual;
    for (int x = 1; x < coarse->side - 1; x++) {
        for (int y = 1; y < coarse->side - 1; y++) {
            for (int z = 1; z < coarse->side - 1; z++) {
                long from = at(fine, 2 * x, 2 * y, 2 * z);
                long row = fine->side;
                double around = r[from - 1] + r[from + 1] + r[from - row] + r[from + row] +
                                r[from - row * row] + r[from + row * row];
                coarse->wanted[at(coarse, x, y, z)] = 2 * r[from] + around / 3;
                coarse->solution[at(coarse, x, y, z)] = 0;
            }
        }
    }
}

/* Each fine point takes the mean of the coarse points around it. */
static void refine(const struct grid *coarse, struct grid *fine) {
    const double *u = coarse->solution;
    for (int x = 1; x < fine->side - 1; x++) {
        for (int y = 1; y < fine->side - 1; y++) {
            for (int z = 1; z < fine->side - 1; z++) {
                long low = at(coarse, x / 2, y / 2, z / 2);
                long dz = z % 2;
                long dy = at(coarse, 0, y % 2, 0);
                long dx = at(coarse, x % 2, 0, 0);
                double near = u[low] + u[low + dz] + u[low + dy] + u[low + dy + dz];
                double far =
                    u[low + dx] + u[low + dx + dz] + u[low + dx + dy] + u[low + dx + dy + dz];
                fine->solution[at(fine, x, y, z)] += (near + far) / 8;
            }
        }
    }
}

static void cycle(void) {
    struct grid *grids = problem.grids;
    for (int level = 0; level + 1 < problem.levels; level++) {
        smooth(level);
        find_residual(&grids[level]);
        coarsen(&grids[level], &grids[level + 1]);
    }
    smooth(problem.levels - 1);
    for (int level = problem.levels - 2; level >= 0; level--) {
        refine(&grids[level + 1], &grids[level]);
        smooth(level);
    }
}

int main(int argc, char **argv) {
    long points = size_from(argc, argv, 512);
    int cells = 4;
    while (8L * cells * cells * cells <= points && cells < 1 << MOST_LEVELS)
        cells *= 2;
    for (; cells >= 2; cells /= 2) {
        struct grid *grid = &problem.grids[problem.levels++];
        grid->side = cells + 1;
        long count = at(grid, grid->side, 0, 0);
        grid->solution = allocate(count, sizeof(double));
        grid->wanted = allocate(count, sizeof(double));
        grid->residual = allocate(count, sizeof(double));
    }
    problem.errors = allocate(CYCLES, sizeof(double));
    problem.updates = allocate(problem.levels, sizeof(long));
    struct grid *top = &problem.grids[0];
    for (long i = 0; i < at(top, top->side, 0, 0); i++)
        top->wanted[i] = uniform() - 0.5;

    sim_phase("kernel");
    for (int i = 0; i < CYCLES; i++) {
        cycle();
        problem.errors[i] = find_residual(top);
    }
    sim_phase("report");
    printf("%.4g to %.4g, %ld rows\n", problem.errors[0], problem.errors[CYCLES - 1],
           problem.updates[0]);
    return 0;
}
