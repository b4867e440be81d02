/* Allocates three blocks for each that it frees, until memory runs out. Arguments: their sizes. */
#include <stdlib.h>

static void *volatile blocks[1 << 16];

int main(int argc, char **argv) {
    long least = atol(argv[1]), most = atol(argv[2]);
    for (int count = 0; count < 1 << 16 && (blocks[count] = malloc(least + rand() % (most - least))); count++) {
        int other = rand() % (count + 1);
        if (count % 3 == 2) free(blocks[other]), blocks[other] = NULL;
    }
    return 0;
}
