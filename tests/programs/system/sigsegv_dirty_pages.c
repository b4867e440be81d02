// A SIGSEGV handler notes which read-only page was written, unprotects it, and the write is
// retried.
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

enum { PAGE = 4096, PAGES = 6 };
static char *volatile area;
static volatile sig_atomic_t faults[PAGES];

static void on_fault(int number, siginfo_t *info, void *context) {
    long page = ((char *)info->si_addr - area) / PAGE;
    faults[page]++;
    mprotect(area + page * PAGE, PAGE, PROT_READ | PROT_WRITE);
}

int main(void) {
    area = mmap(NULL, PAGES * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
    volatile char *bytes = area;
    int offsets[] = {5, 9000, 9001, 20000, 7};
    for (int i = 0; i < 5; i++)
        bytes[offsets[i]] = i + 1;
    for (int page = 0; page < PAGES; page++)
        printf("page %d: %d faults\n", page, faults[page]);
    printf("kept %d and %d\n", bytes[9001], bytes[20000]);
    return 0;
}
