/* Four rounds of PageRank. The size is the number of vertices. */
#include "graph.h"

static int kernel(void *graph) {
    struct graph *g = graph;
    double *rank = calloc(g->vertices, sizeof *rank), *given = calloc(g->vertices, sizeof *given);
    for (int round = 0; round < 4; round++) {
        for (int v = 0; v < g->vertices; v++) rank[v] = 0.15 + 0.85 * given[v], given[v] = 0;
        for (int v = 0; v < g->vertices; v++)
            EACH_EDGE(g, v, edge) given[g->target[edge]] += rank[v] / (g->first[v + 1] - g->first[v]);
    }
    return 1000 * rank[0];
}
