/* Reads a page a thousand times, and then goes on to one that no TLB has. */
#include <stdio.h>
#include <stdlib.h>

enum { PAGES = 4096, WORDS = 1024, READS = 1000, ROUNDS = 100 };

int main(void) {
    volatile int (*pages)[WORDS] = calloc(PAGES, sizeof *pages);
    long sum = 0;
    for (long visit = 0; visit < (long)ROUNDS * PAGES; visit++) {
        for (int i = 0; i < READS; i++)
            sum += pages[visit % PAGES][i];
    }
    printf("%ld\n", sum);
    free((void *)pages);
    return 0;
}
