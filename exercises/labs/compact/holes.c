/* Fills one 16 KB arena, frees blocks at random, pins a few, and asks for compaction. */
#include <carat_sim.h>
#include <stdint.h>
#include <stdlib.h>

int *blocks[512], hash;

int main(int argc, char **argv) {
    srand(atoi(argv[1]));
    int count = 0;
    for (int left = 16384, size; left; left -= size, count++) {
        size = 32 << rand() % 4;
        size = size < left ? size : left;
        blocks[count] = malloc(size - 8);
        *blocks[count] = count;
    }
    for (int i = 0; i < count; i++) {
        if (i && rand() % 5 < 2) free(blocks[i]), blocks[i] = NULL;
        else if (!i || rand() % 40 == 0) hash += (uintptr_t)blocks[i] % 7;
    }
    sim_compact();
    for (int i = 0; i < count; i++)
        if (blocks[i] && *blocks[i] != i) abort();
}
