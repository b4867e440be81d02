/* Reads one command a line, does it, and answers with one line. */
#include <carat_sim.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCKS = 6, LINKS = 3 };
struct block { long value; long *links[LINKS]; };
static struct block *blocks[BLOCKS];
struct command { char verb; int a, b, c; };

static int increment(void *value) { return ++*(long *)value, 0; }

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
    }
    return -1;
}

static void *obey_in_thread(void *command) { return (void *)obey(command); }

int main(void) {
    struct command command;
    for (char where; scanf(" %c %c %d %d %d;", &where, &command.verb, &command.a, &command.b, &command.c) == 5;) {
        void *answer;
        pthread_t worker;
        if (where == 't') pthread_create(&worker, NULL, obey_in_thread, &command), pthread_join(worker, &answer);
        else answer = obey_in_thread(&command);
        printf("%ld\n", (long)answer);
    }
}
