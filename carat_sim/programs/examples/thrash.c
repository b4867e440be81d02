/* A working set that grows in steps: once it outgrows memory, nearly every access is a fault. */
#include <stdio.h>
#include <stdlib.h>

enum { PAGE = 4096, MOST_PAGES = 96, ACCESSES = 9600 };

int main(void) {
    char (*pages)[PAGE] = calloc(MOST_PAGES, PAGE);
    long sum = 0;
    for (int in_use = 24; in_use <= MOST_PAGES; in_use += 24) {
        for (int i = 0; i < ACCESSES; i++)
            sum += pages[i % in_use][0]++ & 1;
    }
    printf("%ld\n", sum);
    free(pages);
    return 0;
}
