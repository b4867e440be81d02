/* A few pages are used often, the rest seldom. LRU learns that, Clock nearly does, FIFO cannot. */
#include <stdio.h>
#include <stdlib.h>

enum { PAGE = 4096, PAGES = 120, ACCESSES = 20000 };

int main(void) {
    char (*pages)[PAGE] = calloc(PAGES, PAGE);
    unsigned random = 1;
    long sum = 0;
    for (int i = 0; i < ACCESSES; i++) {
        random = random * 1103515245 + 12345;
        unsigned draw = random >> 16;
        /* Nine accesses in ten go to the first 32 pages. */
        unsigned page = draw / 10 % (draw % 10 ? 32 : PAGES);
        sum += pages[page][0]++ & 1;
    }
    printf("%ld\n", sum);
    free(pages);
    return 0;
}
