/* A block turns read-only in the middle of a loop, and the very next write faults. */
#include <carat_sim.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    int *log = malloc(8 * sizeof *log);
    for (int i = 0; i < 8; i++) {
        if (i == 3) sim_protect(log, 8 * sizeof *log, SIM_READ);
        log[i] = i;
        printf("wrote entry %d\n", log[i]);
    }
    return 0;
}
