/* Shortest paths from one vertex, by relaxing until nothing changes. The size is the vertices. */
#include "graph.h"

union place {
    struct {
        int distance; /* plus one; 0 is unreached */
        int is_active;
    };
    char room[VERTEX_BYTES];
};

static void prepare(struct graph *graph) {
    graph->properties = allocate(graph->vertices, sizeof(union place));
}

/* Returns whether any neighbour came closer. */
static inline int relax(struct graph graph, union place *places, int vertex) {
    int has_changed = 0;
    int distance = places[vertex].distance;
    int end = graph.first[vertex + 1];
    places[vertex].is_active = 0;
    for (int edge = graph.first[vertex]; edge < end; edge++) {
        union place *target = &places[graph.edges[edge].target];
        int through = distance + graph.edges[edge].weight;
        if (!target->distance || through < target->distance) {
            target->distance = through;
            target->is_active = 1;
            has_changed = 1;
        }
    }
    return has_changed;
}

static int kernel(void *argument) {
    struct graph graph = *(struct graph *)argument;
    union place *places = graph.properties;
    places[graph.root].distance = places[graph.root].is_active = 1;
    int has_changed = 1;
    while (has_changed) {
        has_changed = 0;
        for (int v = 0; v < graph.vertices; v++) {
            if (places[v].is_active)
                has_changed |= relax(graph, places, v);
        }
    }
    int total = 0;
    for (int v = 0; v < graph.vertices; v++)
        total += places[v].distance;
    return total;
}
