/* Reads from blocks, each of which is a region under carat.regions=allocation.
 * Arguments: how many blocks; and random or strided. */
#include "../workloads/common.h"

enum { READS = 1 << 20, WORDS = 16 };

int main(int argc, char **argv) {
    int count = size_from(argc, argv, 1);
    if (count < 1)
        return 1;
    int is_random = argv[2][0] == 'r';
    int **blocks = (int **)allocate(count, sizeof *blocks);
    for (int i = 0; i < count; i++)
        blocks[i] = allocate(WORDS, sizeof(int));

    sim_phase("kernel");
    int sum = 0;
    for (unsigned i = 0; i < READS; i++) {
        unsigned word = is_random ? next() : i;
        sum += blocks[word / WORDS % count][word % WORDS];
    }
    return sum;
}
