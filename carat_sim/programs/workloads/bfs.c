/* Breadth-first search. The size is the number of vertices. */
#include "graph.h"

static void prepare(struct graph *graph) {
    graph->properties = allocate(graph->vertices, sizeof(int));
}

static int kernel(void *argument) {
    struct graph graph = *(struct graph *)argument;
    int *depth = graph.properties; /* plus one; 0 is unreached */
    int total = 0;
    int tail = 1;
    graph.queue[0] = graph.root;
    depth[graph.root] = 1;
    for (int head = 0; head < tail; head++) {
        int vertex = graph.queue[head];
        int own_depth = depth[vertex];
        int end = graph.first[vertex + 1];
        total += own_depth;
        for (int edge = graph.first[vertex]; edge < end; edge++) {
            int target = graph.edges[edge].target;
            if (!depth[target]) {
                depth[target] = own_depth + 1;
                graph.queue[tail++] = target;
            }
        }
    }
    return total;
}
