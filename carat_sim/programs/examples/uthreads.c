/* User-level threads: each has a stack from malloc, which can move while it is suspended. */
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

enum { THREADS = 2, STACK_SIZE = 16384 };

static ucontext_t scheduler;
static struct thread {
    ucontext_t context;
    int is_done;
} threads[THREADS], *current;

static void yield(void) {
    swapcontext(&current->context, &scheduler);
}

static void count(int step) {
    int totals[3] = {0};
    for (int *total = totals + 1; total < totals + 3; total++) {
        *total = total[-1] + step;
        printf("counting by %d: %d\n", step, *total);
        yield();
    }
    current->is_done = 1;
}

int main(void) {
    for (int i = 0; i < THREADS; i++) {
        ucontext_t *context = &threads[i].context;
        getcontext(context);
        context->uc_stack = (stack_t){.ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE};
        context->uc_link = &scheduler;
        makecontext(context, (void (*)(void))count, 1, 1 + 9 * i);
    }
    while (!threads[0].is_done) {
        for (current = threads; current < threads + THREADS; current++)
            swapcontext(&scheduler, &current->context);
    }
    return 0;
}
