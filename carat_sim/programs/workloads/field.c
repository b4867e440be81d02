/* Electric and magnetic nodes update each other, over a bipartite graph. The size is the nodes. */
#include "common.h"

enum { NEIGHBOURS = 6 };
struct node { struct node *next, *from[NEIGHBOURS]; double value, weight[NEIGHBOURS]; };

int main(int argc, char **argv) {
    int count = SIZE(100);
    struct node **nodes = malloc(2 * count * sizeof *nodes);
    for (int i = 0; i < 2 * count; i++) (nodes[i] = calloc(1, sizeof **nodes))->value = uniform();
    for (int i = 0; i < 2 * count; i++) {
        nodes[i]->next = i + 1 < 2 * count ? nodes[i + 1] : NULL;
        for (int n = 0; n < NEIGHBOURS; n++)
            nodes[i]->from[n] = nodes[(i < count) * count + next() % count], nodes[i]->weight[n] = uniform() / 8;
    }
    for (int step = 0; step < 10; step++)
        for (struct node *node = nodes[0]; node; node = node->next)
            for (int n = 0; n < NEIGHBOURS; n++) node->value -= node->weight[n] * node->from[n]->value;
    printf("%.9g\n", nodes[0]->value);
    return 0;
}
