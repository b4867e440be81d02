/* Heat spreads over a square plate. The size is the number of its cells. */
#include "common.h"

enum { STEPS = 10 };

static void spread(int side, const double *now, double *then) {
    for (int y = 1; y < side - 1; y++) {
        for (int x = 1; x < side - 1; x++) {
            int at = y * side + x;
            then[at] = (now[at - 1] + now[at + 1] + now[at - side] + now[at + side]) / 4;
        }
    }
}

int main(int argc, char **argv) {
    int cells = size_from(argc, argv, 400);
    int side = 3;
    while (side * side < cells)
        side++;
    double *now = allocate(side, side * sizeof *now);
    double *then = allocate(side, side * sizeof *then);
    for (int i = 0; i < side * side; i++)
        now[i] = then[i] = uniform();

    sim_phase("kernel");
    for (int step = 0; step < STEPS; step++) {
        spread(side, now, then);
        double *spare = now;
        now = then;
        then = spare;
    }
    printf("%.9g\n", now[side * (side / 2) + side / 2]);
    return 0;
}
