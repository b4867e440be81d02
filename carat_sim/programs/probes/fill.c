/* Allocates until a block is not at its physical address, and prints how many bytes are live.
 * Arguments: the least and greatest size; the size of memory; and whether to free one in three. */
#include "../workloads/common.h"

struct block {
    void *start;
    long size;
};

int main(int argc, char **argv) {
    long least = strtol(argv[1], NULL, 10);
    long most = strtol(argv[2], NULL, 10);
    unsigned long memory = strtol(argv[3], NULL, 10);
    int frees = argv[4][0] == 'y';
    struct block *blocks = allocate(4 * memory / (least + most), sizeof *blocks);
    long live = 0;
    for (long count = 0;; count++) {
        long size = least + next() % (most - least);
        blocks[count] = (struct block){malloc(size), size};
        if (!blocks[count].start || (unsigned long)blocks[count].start >= memory)
            break;
        live += size;
        if (frees && count % 3 == 2) {
            struct block *victim = &blocks[next() % count];
            free(victim->start);
            live -= victim->size;
            *victim = (struct block){0};
        }
    }
    printf("%ld\n", live);
    return 0;
}
