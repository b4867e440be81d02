/* An R-MAT graph, made as Graph 500 makes one, and stored as the Graphicionado accelerator wants.
 *
 * A workload gives `prepare` and `kernel`. With a second argument the kernel runs on the
 * accelerator, so it calls nothing and uses only the heap. */
#pragma once
#include "common.h"

enum { DEGREE = 12 };

/* The least room that a vertex's properties take. The DVM paper's have some hundreds of bytes. */
#ifndef VERTEX_BYTES
#define VERTEX_BYTES 1
#endif

struct edge {
    int source, target, weight;
};

struct graph {
    int vertices;
    int root;           /* the vertex with the most edges */
    int *first;         /* a vertex's edges are from first[v] up to first[v + 1] */
    struct edge *edges; /* in order of source */
    void *properties;   /* the workload's own, for each vertex */
    int *queue;
};

static void prepare(struct graph *graph);
static int kernel(void *argument);

/* Choose a quadrant of the adjacency matrix for each bit. They have 57, 19, 19 and 5%. */
static struct edge random_edge(int vertices) {
    int row = 0;
    int column = 0;
    for (int bit = 1; bit < vertices; bit *= 2) {
        unsigned draw = next() % 100;
        int is_lower = draw >= 76;
        int is_right = (draw >= 57 && draw < 76) || draw >= 95;
        row += bit * is_lower;
        column += bit * is_right;
    }
    return (struct edge){row % vertices, column % vertices, 1 + (int)(next() % 9)};
}

/* Without this, the busy vertices would all have low numbers, and so share a few pages. */
static int *shuffled_labels(int count) {
    int *labels = allocate(count, sizeof *labels);
    for (int i = 0; i < count; i++) {
        unsigned other = next() % (i + 1);
        labels[i] = labels[other];
        labels[other] = i;
    }
    return labels;
}

static struct graph *random_graph(int vertices) {
    int count = DEGREE * vertices;
    struct graph *graph = allocate(1, sizeof *graph);
    graph->vertices = vertices;
    graph->first = allocate(vertices + 2, sizeof *graph->first);
    graph->edges = allocate(count, sizeof *graph->edges);
    graph->queue = allocate(vertices, sizeof *graph->queue);

    int *labels = shuffled_labels(vertices);
    struct edge *unsorted = allocate(count, sizeof *unsorted);
    graph->root = labels[0];
    for (int i = 0; i < count; i++) {
        struct edge edge = random_edge(vertices);
        unsorted[i] = (struct edge){labels[edge.source], labels[edge.target], edge.weight};
        graph->first[unsorted[i].source + 2]++;
    }

    /* A counting sort, which leaves `first` one place lower than it started. */
    for (int v = 2; v <= vertices + 1; v++)
        graph->first[v] += graph->first[v - 1];
    for (int i = 0; i < count; i++)
        graph->edges[graph->first[unsorted[i].source + 1]++] = unsorted[i];
    free(unsorted);
    free(labels);
    return graph;
}

int main(int argc, char **argv) {
    struct graph *graph = random_graph(size_from(argc, argv, 256));
    prepare(graph);
    sim_phase("kernel");
    int result = argc > 2 ? sim_accelerate(kernel, graph) : kernel(graph);
    sim_phase("report");
    printf("%d\n", result);
    return 0;
}
