// Handlers leave a bad pointer, a division by zero and an abort by siglongjmp, on their own stack.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static sigjmp_buf recovery;
static void *volatile address;
static volatile int is_on_other_stack, zero;
static int *volatile nowhere = (int *)24;

static void recover(int number, siginfo_t *info, void *context) {
    stack_t stack;
    sigaltstack(NULL, &stack);
    is_on_other_stack = stack.ss_flags == SS_ONSTACK;
    address = number == SIGSEGV ? info->si_addr : NULL;
    siglongjmp(recovery, number);
}

int main(void) {
    static stack_t stack = {.ss_size = 65536};
    stack.ss_sp = malloc(stack.ss_size);
    sigaltstack(&stack, NULL);
    struct sigaction action = {.sa_sigaction = recover, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGABRT, &action, NULL);
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGFPE, &action, NULL);
    for (volatile int round = 0; round < 4; round++) {
        int number = sigsetjmp(recovery, 1);
        if (number)
            printf("%d, at 24: %d, elsewhere %d\n", number, address == nowhere, is_on_other_stack);
        else if (round < 2)
            *nowhere = 1;
        else if (round == 2)
            zero = round / zero;
        else
            abort();
    }
    return 0;
}
