/* An allocator's stress test: blocks of mixed sizes come and go. The size is how many. */
#include "common.h"

enum { LIVE = 256 };
static struct { unsigned char *bytes; unsigned size; } blocks[LIVE];

int main(int argc, char **argv) {
    unsigned sum = 0;
    for (int left = SIZE(300); left; left--) {
        unsigned at = next() % LIVE, size = 8 + next() % 64;
        for (unsigned i = 0; i < blocks[at].size; i += 8) sum = 31 * sum + blocks[at].bytes[i];
        free(blocks[at].bytes);
        size *= next() % 8 ? 1 : 16;
        blocks[at].bytes = malloc(blocks[at].size = size);
        for (unsigned i = 0; i < size; i += 8) blocks[at].bytes[i] = left + i;
    }
    printf("%u\n", sum);
    return 0;
}
