/* Two rounds of PageRank. The size is the number of vertices. */
#include "graph.h"

union page {
    struct {
        double rank;
        double given; /* by the pages that link to it, in this round */
    };
    char room[VERTEX_BYTES];
};

static void prepare(struct graph *graph) {
    graph->properties = allocate(graph->vertices, sizeof(union page));
}

static int kernel(void *argument) {
    struct graph graph = *(struct graph *)argument;
    union page *pages = graph.properties;
    for (int round = 0; round < 2; round++) {
        for (int v = 0; v < graph.vertices; v++) {
            pages[v].rank = 0.15 + 0.85 * pages[v].given;
            pages[v].given = 0;
        }
        for (int v = 0; v < graph.vertices; v++) {
            int start = graph.first[v];
            int end = graph.first[v + 1];
            double rank = pages[v].rank;
            for (int edge = start; edge < end; edge++)
                pages[graph.edges[edge].target].given += rank / (end - start);
        }
    }
    return (int)(1000 * pages[graph.root].given);
}
