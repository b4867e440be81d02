// Lowered limits on address space and stack are obeyed, and a child inherits them.
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static char other_stack[20000];

static void overflowed(int number) {
    _exit(7);
}

static int down(int depth) {
    volatile char pad[4000];
    pad[depth] = 1; // with a constant index, an optimiser keeps only that byte
    return depth ? down(depth - 1) + pad[depth] : 0;
}

static int status_at(int depth) {
    int status;
    if (!fork())
        _exit(down(depth) != depth);
    wait(&status);
    return WEXITSTATUS(status);
}

int main(void) {
    struct rlimit stack;
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = overflowed, .sa_flags = SA_ONSTACK}, NULL);
    getrlimit(RLIMIT_STACK, &stack);
    setrlimit(RLIMIT_STACK, &(struct rlimit){300000, stack.rlim_max});
    printf("shallow %d, ", status_at(40));
    printf("deep %d, ", status_at(100));
    setrlimit(RLIMIT_STACK, &stack);
    printf("raised again %d\n", status_at(100));

    printf("soft above hard: %d\n",
           setrlimit(RLIMIT_AS, &(struct rlimit){2, 1}) && errno == EINVAL);
    setrlimit(RLIMIT_AS, &(struct rlimit){40 << 20, 40 << 20});
    void *volatile small = malloc(1 << 20);
    void *volatile large = malloc(50 << 20);
    printf("small %d, large %d %d\n", small != NULL, large != NULL, errno == ENOMEM);
    void *mapped = mmap(NULL, 50 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    printf("mapping %d\n", mapped != MAP_FAILED);

    char *cut = mmap(NULL, 20 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(cut + 4096, (20 << 20) - 4096);
    setrlimit(RLIMIT_AS, &(struct rlimit){18 << 20, 18 << 20});
    printf("in place %d\n", mremap(cut, 4096, 20 << 20, 0) != MAP_FAILED);
    printf("elsewhere %d\n", mremap(cut, 4096, 20 << 20, MREMAP_MAYMOVE) != MAP_FAILED);
}
