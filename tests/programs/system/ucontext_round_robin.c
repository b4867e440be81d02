// User-level threads on malloc'd stacks take turns through makecontext and swapcontext.
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

enum { TASKS = 3, STACK = 64 * 1024 };
static ucontext_t scheduler, tasks[TASKS];
static int finished[TASKS];

static void task(int id) {
    int *sum = calloc(1, sizeof *sum);
    for (int step = 1; step <= id + 2; step++) {
        *sum += step;
        printf("task %d has %d\n", id, *sum);
        swapcontext(&tasks[id], &scheduler);
    }
    free(sum);
    finished[id] = 1;
}

int main(void) {
    for (int id = 0; id < TASKS; id++) {
        getcontext(&tasks[id]);
        tasks[id].uc_stack.ss_sp = malloc(STACK);
        tasks[id].uc_stack.ss_size = STACK;
        tasks[id].uc_link = &scheduler;
        makecontext(&tasks[id], (void (*)(void))task, 1, id);
    }
    while (!finished[TASKS - 1])
        for (int id = 0; id < TASKS; id++)
            if (!finished[id])
                swapcontext(&scheduler, &tasks[id]);
    puts("all done");
    return 0;
}
