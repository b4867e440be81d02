/* Holes everywhere. With --memory 1M --set kernel.swap=0 only compaction finds room. */
#include <carat_sim.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCKS = 400, BLOCK_SIZE = 2000, LARGE = 400 * 1024 };
static int *blocks[BLOCKS];

int main(void) {
    for (int i = 0; i < BLOCKS; i++) *(blocks[i] = malloc(BLOCK_SIZE)) = i;
    for (int i = 0; i < BLOCKS; i += 2) free(blocks[i]);
    char *volatile large = malloc(LARGE);
    printf("the large block %s\n", large ? "fits" : "does not fit");
    free(large);
    sim_compact();
    int sum = 0;
    for (int i = 1; i < BLOCKS; i += 2) sum += *blocks[i];
    printf("the survivors add up to %d\n", sum);
    return 0;
}
