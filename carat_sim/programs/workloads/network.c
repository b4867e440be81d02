/* Cheapest routes, where every arc points into one large block of nodes. The size is the nodes. */
#include "common.h"

enum { ARCS_PER_NODE = 4, ROUNDS = 40, FAR = 1 << 30 };

struct node {
    struct arc *cheapest; /* the last arc of the best route so far */
    long cost;
    char name[48];
};

struct arc {
    struct node *tail, *head;
    long cost;
};

int main(int argc, char **argv) {
    int count = size_from(argc, argv, 60);
    struct node *nodes = allocate(count, sizeof *nodes);
    struct arc *arcs = allocate(count, ARCS_PER_NODE * sizeof *arcs);
    struct arc *end = arcs + (long)count * ARCS_PER_NODE;
    for (int i = 1; i < count; i++)
        nodes[i].cost = FAR;
    for (struct arc *arc = arcs; arc < end; arc++) {
        arc->tail = &nodes[(arc - arcs) / ARCS_PER_NODE];
        arc->head = &nodes[next() % count];
        arc->cost = 1 + next() % 100;
    }

    sim_phase("kernel");
    for (int round = 0; round < ROUNDS; round++) {
        for (struct arc *arc = arcs; arc < end; arc++) {
            if (arc->tail->cost + arc->cost < arc->head->cost) {
                arc->head->cost = arc->tail->cost + arc->cost;
                arc->head->cheapest = arc;
            }
        }
    }
    long total = 0;
    for (int i = 0; i < count; i++)
        total += nodes[i].cheapest ? nodes[i].cost : 0;
    printf("%ld\n", total);
    return 0;
}
