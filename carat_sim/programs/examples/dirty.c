/* A dirty-page tracker: pages start read-only, and a SIGSEGV handler notes each first write. */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

enum { PAGE = 4096, PAGES = 8 };

static char *volatile area;
static volatile sig_atomic_t is_dirty[PAGES];

/* When it returns, the write that faulted is tried again. */
static void note_write(int number, siginfo_t *info, void *context) {
    long page = ((char *)info->si_addr - area) / PAGE;
    is_dirty[page] = 1;
    mprotect(area + page * PAGE, PAGE, PROT_READ | PROT_WRITE);
}

static void checkpoint(void) {
    printf("pages to save:");
    for (int page = 0; page < PAGES; page++) {
        if (is_dirty[page])
            printf(" %d", page);
        is_dirty[page] = 0;
    }
    printf("\n");
    mprotect(area, PAGES * PAGE, PROT_READ);
}

int main(void) {
    struct sigaction action = {.sa_sigaction = note_write, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
    area = mmap(NULL, PAGES * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int stride = 2; stride <= 3; stride++) {
        for (int page = 0; page < PAGES; page += stride)
            ((volatile char *)area)[page * PAGE + 100] = 1;
        checkpoint();
    }
    return 0;
}
