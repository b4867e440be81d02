/* A stack and a heap that grow by turns, with mappings that come and go between them. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { STEP = 8192, DEPTH = 20 };

static long descend(int depth) {
    volatile char local[STEP];
    local[0] = (char)depth;
    if (depth == DEPTH)
        return 0;
    char *mapping = mmap(NULL, STEP, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *block = malloc(2 * STEP);
    mapping[0] = block[0] = (char)depth;
    if (depth % 2)
        munmap(mapping, STEP);
    long sum = descend(depth + 1) + local[0] + block[0];
    free(block);
    return depth % 2 ? sum : sum + mapping[0];
}

int main(void) {
    printf("%ld\n", descend(0));
    return 0;
}
