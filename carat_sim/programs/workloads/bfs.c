/* Breadth-first search. The size is the number of vertices. */
#include "graph.h"

union vertex {
    int depth; /* plus one; 0 is unreached */
    char room[VERTEX_BYTES];
};

static void prepare(struct graph *graph) {
    graph->properties = allocate(graph->vertices, sizeof(union vertex));
}

static int kernel(void *argument) {
    struct graph graph = *(struct graph *)argument;
    union vertex *vertices = graph.properties;
    int total = 0;
    int tail = 1;
    graph.queue[0] = graph.root;
    vertices[graph.root].depth = 1;
    for (int head = 0; head < tail; head++) {
        int vertex = graph.queue[head];
        int own_depth = vertices[vertex].depth;
        int end = graph.first[vertex + 1];
        total += own_depth;
        for (int edge = graph.first[vertex]; edge < end; edge++) {
            int target = graph.edges[edge].target;
            if (!vertices[target].depth) {
                vertices[target].depth = own_depth + 1;
                graph.queue[tail++] = target;
            }
        }
    }
    return total;
}
