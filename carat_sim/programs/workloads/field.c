/* Electric and magnetic nodes update each other, over a bipartite graph. The size is the nodes. */
#include "common.h"

enum { NEIGHBOURS = 6, STEPS = 10 };

struct node {
    struct node *next;
    struct node *from[NEIGHBOURS];
    double value;
    double weight[NEIGHBOURS];
};

/* `count` nodes of one kind and then as many of the other, in one list. */
static struct node *build(int count) {
    struct node **nodes = (struct node **)allocate(2L * count, sizeof *nodes);
    for (int i = 0; i < 2 * count; i++) {
        nodes[i] = allocate(1, sizeof **nodes);
        nodes[i]->value = uniform();
    }
    for (int i = 0; i < 2 * count; i++) {
        struct node **other_kind = i < count ? nodes + count : nodes;
        nodes[i]->next = i + 1 < 2 * count ? nodes[i + 1] : NULL;
        for (int n = 0; n < NEIGHBOURS; n++) {
            nodes[i]->from[n] = other_kind[next() % count];
            nodes[i]->weight[n] = uniform() / 8;
        }
    }
    struct node *first = nodes[0];
    free((void *)nodes);
    return first;
}

int main(int argc, char **argv) {
    struct node *first = build(size_from(argc, argv, 100));
    sim_phase("kernel");
    for (int step = 0; step < STEPS; step++) {
        for (struct node *node = first; node; node = node->next) {
            for (int n = 0; n < NEIGHBOURS; n++)
                node->value -= node->weight[n] * node->from[n]->value;
        }
    }
    printf("%.9g\n", first->value);
    return 0;
}
