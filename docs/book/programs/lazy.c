/* Asks for 1,000 pages, and counts the page faults as it touches a few. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { PAGE = 4096, PAGES = 1000 };

static void report(const char *what) {
    static long before;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    if (what)
        printf("%-28s %ld faults\n", what, usage.ru_minflt - before);
    before = usage.ru_minflt;
}

int main(void) {
    report(NULL); /* this touches the stack and the global, */
    report(NULL); /* and this starts the count */
    char *area = mmap(NULL, (size_t)PAGES * PAGE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    report("mapping 1,000 pages");
    for (int at = 0; at < PAGE; at++)
        area[at] = 1;
    report("writing all of one page");
    for (long page = 0; page < 10; page++)
        area[page * PAGE] = 2;
    report("writing a byte of ten pages");
    for (long page = 0; page < 10; page++)
        area[page * PAGE] = 3;
    report("writing those ten again");
    return 0;
}
