/* An accelerator follows the program's own pointers. Compare paging with dvm. */
#include <carat_sim.h>
#include <stdio.h>
#include <stdlib.h>

enum { VERTICES = 1 << 19, HOPS = 2000 };

static int wander(void *graph) {
    int *visits = graph, revisits = 0;
    unsigned at = 1;
    for (int hop = 0; hop < HOPS; hop++) {
        at = at * 1664525 + 1013904223;
        revisits += visits[(at >> 8) % VERTICES]++;
    }
    return revisits;
}

int main(void) {
    int *visits = calloc(VERTICES, sizeof *visits);
    printf("%d revisits\n", sim_accelerate(wander, visits));
    free(visits);
    return 0;
}
