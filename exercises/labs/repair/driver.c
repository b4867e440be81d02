/* Drives one container. Each argument names an item, and says whether to add or to take. */
#include <carat_sim.h>
#include <stdio.h>
#include <stdlib.h>

struct item { int id; };
void set_add(struct item *), queue_add(struct item *), stack_push(struct item *, long);
int set_has(struct item *);
struct item *queue_take(int), *stack_pop(long *);

int main(int argc, char **argv) {
    struct item *items[24];
    for (int id = 0; id < 24; id++) (items[id] = malloc(sizeof **items))->id = id;
    for (int at = 2, held = 0; at < argc; at++) {
        int number = atoi(argv[at]);
        struct item *item = items[number / 4];
        sim_move(item);
        if (argv[1][1] == 'e') {
            printf("%d\n", set_has(item));
            if (number % 2 == 0) set_add(item);
        } else if (number % 2 && held) {
            long weight = -1;
            item = argv[1][0] == 'q' ? queue_take(number % 4 == 3) : stack_pop(&weight);
            int is_ours = item == items[item->id] && (argv[1][0] == 'q' || weight == 7 * item->id);
            printf("%d\n", is_ours ? item->id : -1);
            held--;
        } else {
            if (argv[1][0] == 'q') queue_add(item);
            else stack_push(item, 7 * item->id);
            held++;
        }
    }
}
