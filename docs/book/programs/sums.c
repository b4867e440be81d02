/* Adds up the same 1,000 numbers, 20 times in an array and 20 times in a list. */
#include <carat_sim.h>
#include <stdio.h>

enum { COUNT = 1000, ROUNDS = 20 };

struct node {
    long value;
    struct node *next;
};

static long array[COUNT];
static struct node nodes[COUNT];

static long sum_array(const long *values, int count) {
    long sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

static long sum_list(const struct node *node) {
    long sum = 0;
    for (; node; node = node->next)
        sum += node->value;
    return sum;
}

int main(void) {
    for (int i = 0; i < COUNT; i++) {
        array[i] = i;
        nodes[i].value = i;
        nodes[i].next = i ? &nodes[i - 1] : NULL;
    }
    long total = 0;
    sim_phase("array");
    for (int round = 0; round < ROUNDS; round++)
        total += sum_array(array, COUNT);
    sim_phase("list");
    for (int round = 0; round < ROUNDS; round++)
        total += sum_list(&nodes[COUNT - 1]);
    sim_phase("end");
    printf("%ld\n", total);
    return 0;
}
