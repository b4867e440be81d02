/* Makes the calls on its standard input, and stops at the first that gives a wrong answer. */
#include <carat_sim.h>
#include <stdio.h>
#include <stdlib.h>

struct item {
    int id;
};

void set_add(struct item *);
int set_has(struct item *);
void queue_add(struct item *);
struct item *queue_take(int);
void stack_push(struct item *, long);
struct item *stack_pop(long *);

enum verb { MAKE, MOVE, SET_ADD, SET_HAS, QUEUE_ADD, QUEUE_TAKE, STACK_PUSH, STACK_POP };

/* `item` is the one that is given, or that should come back. `number` is an id, an end, a weight,
 * or what set_has should say. */
struct call {
    long verb, item, number;
};

static struct item *driver_items[2000];
static long driver_done;

static int is_right(struct call call) {
    struct item *item = driver_items[call.item];
    long weight = 0;
    switch (call.verb) {
    case MAKE:
        driver_items[call.item] = malloc(sizeof *item);
        driver_items[call.item]->id = (int)call.number;
        return 1;
    case MOVE:
        sim_move(item);
        return 1;
    case SET_ADD:
        set_add(item);
        return 1;
    case SET_HAS:
        return !!set_has(item) == call.number;
    case QUEUE_ADD:
        queue_add(item);
        return 1;
    case QUEUE_TAKE:
        return queue_take((int)call.number) == item;
    case STACK_PUSH:
        stack_push(item, call.number);
        return 1;
    default:
        return stack_pop(&weight) == item && weight == call.number;
    }
}

int main(void) {
    struct call call;
    while (fread(&call, sizeof call, 1, stdin) && is_right(call))
        driver_done++;
    printf("%ld calls were right\n", driver_done);
}
