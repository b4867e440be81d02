/* Reads one command a line, does it, and answers with one line. */
#include <carat_sim.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { BLOCKS = 6, LINKS = 3 };
struct block { long value; long *links[LINKS]; };
static struct block *blocks[BLOCKS];
struct command { char verb; int a, b, c; };

static int increment(void *value) { return ++*(long *)value, 0; }

/* The child follows every link that it is told is good, and changes what it finds. */
static long sum_in_child(struct block *block, int links) {
    int status = 0;
    if (fork()) return wait(&status), WEXITSTATUS(status);
    long sum = block->value++;
    for (int link = 0; link < LINKS; link++)
        if (links >> link & 1) sum += *block->links[link];
    _exit(sum % 251);
}

static long obey(struct command *command) {
    struct block *a = blocks[command->a], *b = blocks[command->b % BLOCKS];
    int link = command->c % LINKS;
    switch (command->verb) {
    case 'a':
        a = blocks[command->a] = calloc(1, sizeof *a + command->b);
        return a->value = command->c;
    case 'r': return (blocks[command->a] = realloc(a, sizeof *a + command->b))->value;
    case 's': return *(a->links[link] = &b->value);
    case 'c': return memmove(a->links, b->links, sizeof a->links), 0;
    case 'f': return free(a), 0;
    case 'l': return *a->links[link];
    case 'h': return (unsigned long)a % 16;
    case 'p': return sim_protect(a, sizeof *a, command->b);
    case 'i': return increment(&a->value), a->value;
    case 'x': return sim_wait(sim_spawn(increment, &a->value, command->b));
    case 'k': return sum_in_child(a, command->b);
    }
    return -1;
}

static void *obey_in_thread(void *command) { return (void *)obey(command); }

static void *answer;
static ucontext_t home, fiber;

static void obey_in_handler(int number, siginfo_t *info, void *context) {
    answer = obey_in_thread(info->si_value.sival_ptr);
}

/* Between commands it is suspended, with a pointer in a register. */
static void obey_in_fiber(struct command *command) {
    for (;; swapcontext(&fiber, &home)) answer = obey_in_thread(command);
}

int main(void) {
    struct command command;
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = obey_in_handler, .sa_flags = SA_SIGINFO}, NULL);
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = malloc(2048), .ss_size = 2048};
    makecontext(&fiber, (void (*)(void))obey_in_fiber, 1, &command);
    for (char where; scanf(" %c %c %d %d %d;", &where, &command.verb, &command.a, &command.b, &command.c) == 5;) {
        pthread_t worker;
        if (where == 't') pthread_create(&worker, NULL, obey_in_thread, &command), pthread_join(worker, &answer);
        else if (where == 's') sigqueue(getpid(), SIGUSR1, (union sigval){.sival_ptr = &command});
        else if (where == 'c') swapcontext(&home, &fiber);
        else answer = obey_in_thread(&command);
        printf("%ld\n", (long)answer);
    }
}
