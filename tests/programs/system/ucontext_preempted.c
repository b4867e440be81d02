// A timer's handler swaps user-level threads, whose stacks are a local, a global and a mapping.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { TASKS = 3, STACK = 32768 };
static ucontext_t home, tasks[TASKS];
static volatile int current, turns[TASKS];
static char global_stack[STACK];

static void preempt(int number) {
    int last = current;
    turns[last]++;
    current = (last + 1) % TASKS;
    swapcontext(&tasks[last], &tasks[current]);
}

static void task(int id, volatile int *result) {
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    int *value = malloc(sizeof *value);
    int *volatile *on_stack = &(int *volatile){value};
    *value = 10 * id;
    sigprocmask(SIG_UNBLOCK, &timer, NULL);
    while (turns[id] < 2)
        continue;
    *result = **on_stack + 1;
    while (id || !result[1] || !result[2])
        continue;
    sigprocmask(SIG_BLOCK, &timer, NULL);
    free(value);
}

static int deep(int levels) {
    volatile char padding[500] = {1};
    return levels ? deep(levels - 1) + padding[0] : 0;
}

static void forks(void) {
    fflush(stdout);
    if (fork())
        wait(NULL);
    else
        printf("the child is on a copy of this stack\n");
}

int main(void) {
    char local_stack[STACK];
    int results[TASKS] = {0};
    char *mapped = mmap(NULL, STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *stacks[] = {local_stack, global_stack, mapped};
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    sigprocmask(SIG_BLOCK, &timer, NULL);
    for (int id = 0; id < TASKS; id++) {
        getcontext(&tasks[id]);
        tasks[id].uc_stack = (stack_t){.ss_sp = stacks[id], .ss_size = STACK};
        tasks[id].uc_link = &home;
        makecontext(&tasks[id], (void (*)(void))task, 2, id, results + id);
    }
    signal(SIGALRM, preempt);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    swapcontext(&home, &tasks[0]);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    printf("%d %d %d, and %d deep\n", results[0], results[1], results[2], deep(200));

    makecontext(&tasks[0], forks, 0);
    swapcontext(&home, &tasks[0]);
    printf("home\n");
    return 0;
}
