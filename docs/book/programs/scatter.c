/* Adds to random words of a table. The argument is the table's size in KB. */
#include <carat_sim.h>
#include <stdlib.h>
#include <string.h>

enum { UPDATES = 100000 };

int main(int argc, char **argv) {
    size_t words = strtoul(argv[1], NULL, 10) * 1024 / sizeof(int);
    int *table = malloc(words * sizeof *table);
    memset(table, 0, words * sizeof *table); /* every page has its first fault here */
    sim_phase("updates");
    unsigned long random = 1;
    for (int i = 0; i < UPDATES; i++) {
        random = random * 6364136223846793005UL + 1;
        table[(random >> 33) % words]++;
    }
    sim_phase("end");
    free(table);
    return 0;
}
