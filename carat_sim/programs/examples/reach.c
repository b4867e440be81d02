/* Times its own accesses to find the reach of the TLBs. Try it under paging, and under carat. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { PAGE = 4096, LINE = 64, MOST_PAGES = 4096, ACCESSES = 8192 };

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* One byte of each page in turn. Each is in another line of its page, so they share the caches. */
static void touch(volatile char *memory, long pages) {
    for (long i = 0; i < ACCESSES; i++) {
        long page = i & (pages - 1);
        memory[page * PAGE + page * LINE % PAGE] = 1;
    }
}

int main(void) {
    char *memory = calloc(MOST_PAGES, PAGE);
    puts("pages  ns an access");
    for (long pages = 4; pages <= MOST_PAGES; pages *= 4) {
        touch(memory, pages); /* so that page faults are not timed */
        long start = now();
        touch(memory, pages);
        printf("%5ld  %.1f\n", pages, (double)(now() - start) / ACCESSES);
    }
    free(memory);
    return 0;
}
