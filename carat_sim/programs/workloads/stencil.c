/* Heat spreads over a square plate. The size is the number of its cells. */
#include "common.h"

int main(int argc, char **argv) {
    int side = 3, cells = SIZE(400);
    while (side * side < cells) side++;
    double *now = malloc(side * side * sizeof *now), *then = malloc(side * side * sizeof *then);
    for (int i = 0; i < side * side; i++) now[i] = then[i] = uniform();
    for (int step = 0; step < 10; step++) {
        for (int y = 1; y < side - 1; y++)
            for (int x = 1, at = y * side + 1; x < side - 1; x++, at++)
                then[at] = (now[at - 1] + now[at + 1] + now[at - side] + now[at + side]) / 4;
        double *spare = now;
        now = then, then = spare;
    }
    printf("%.9g\n", now[side * (side / 2) + side / 2]);
    return 0;
}
