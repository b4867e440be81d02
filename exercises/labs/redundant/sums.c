/* The total is checked again and again, until the program takes its own permission away. */
#include <carat_sim.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    long *total = calloc(1, sizeof *total);
    for (int i = 0; i < 50; i++)
        *total += *total % 7 + i;
    printf("%ld\n", *total);
    for (int i = 0; i < 5; i++) {
        *total = i;
        if (i == 2) sim_protect(total, sizeof *total, SIM_READ);
    }
    return 0;
}
