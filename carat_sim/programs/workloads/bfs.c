/* Breadth-first search. The size is the number of vertices. */
#include "graph.h"

static int kernel(void *graph) {
    struct graph *g = graph;
    int *depth = calloc(g->vertices, sizeof *depth), *queue = calloc(g->vertices, sizeof *queue), total = 0;
    depth[0] = 1;
    for (int head = 0, tail = 1; head < tail; head++) {
        total += depth[queue[head]];
        EACH_EDGE(g, queue[head], edge)
            if (!depth[g->target[edge]]) depth[queue[tail++] = g->target[edge]] = depth[queue[head]] + 1;
    }
    return total;
}
