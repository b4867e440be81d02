/* Shortest paths from one vertex, by relaxing until nothing changes. The size is the vertices. */
#include "graph.h"

static int kernel(void *graph) {
    struct graph *g = graph;
    int *distance = calloc(g->vertices, sizeof *distance), total = 0; /* plus one; 0 is unreached */
    char *is_active = calloc(g->vertices, 1);
    distance[0] = is_active[0] = 1;
    for (int changed = 1; changed--;)
        for (int v = 0; v < g->vertices; v++) {
            if (!is_active[v]) continue;
            is_active[v] = 0;
            EACH_EDGE(g, v, edge) {
                int to = g->target[edge], through = distance[v] + 1 + edge % 9;
                if (!distance[to] || through < distance[to]) distance[to] = through, is_active[to] = changed = 1;
            }
        }
    for (int v = 0; v < g->vertices; v++) total += distance[v];
    return total;
}
