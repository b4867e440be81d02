// A vector of pointers grows with mremap, which keeps its contents and zeroes the new part.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

int main(void) {
    size_t bytes = 4096;
    int **items = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < 1200; i++) {
        if (i * sizeof *items == bytes) {
            items = mremap(items, bytes, 2 * bytes, MREMAP_MAYMOVE);
            if (items == MAP_FAILED)
                return 1;
            bytes *= 2;
            printf("grew to %zu, new slot empty: %d\n", bytes, items[i] == NULL);
        }
        items[i] = malloc(sizeof(int));
        *items[i] = i;
    }
    long sum = 0;
    for (int **p = items; *p; p++)
        sum += **p;
    printf("sum %ld\n", sum);
    return munmap(items, bytes);
}
