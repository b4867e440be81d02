/* An allocator's stress test: blocks of mixed sizes come and go. The size is how many. */
#include "common.h"

enum { LIVE = 256 };

struct block {
    unsigned char *bytes;
    unsigned size;
};

static struct block blocks[LIVE];

int main(int argc, char **argv) {
    unsigned sum = 0;
    for (int left = size_from(argc, argv, 300); left; left--) {
        struct block *block = &blocks[next() % LIVE];
        for (unsigned i = 0; i < block->size; i += 8)
            sum = 31 * sum + block->bytes[i];
        free(block->bytes);

        block->size = 8 + next() % 64;
        if (next() % 8 == 0)
            block->size *= 16;
        block->bytes = malloc(block->size);
        for (unsigned i = 0; i < block->size; i += 8)
            block->bytes[i] = left + i;
    }
    printf("%u\n", sum);
    return 0;
}
