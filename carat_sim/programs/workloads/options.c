/* Black-Scholes prices of European options. The size is how many. */
#include "options.h"

int main(int argc, char **argv) {
    int count = size_from(argc, argv, 300);
    struct option *options = allocate(count, sizeof *options);
    for (int i = 0; i < count; i++)
        invent(&options[i]);
    sim_phase("kernel");
    double total = 0;
    for (int i = 0; i < count; i++)
        total += price(&options[i]);
    printf("%.6g\n", total);
    return 0;
}
