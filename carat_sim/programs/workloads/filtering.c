/* Collaborative filtering: each edge is a rating, to be fitted. The size is the number of users. */
#include "graph.h"

enum { FEATURES = 4 };

/* A vertex is both a user and an item. */
union tastes {
    struct {
        double user[FEATURES];
        double item[FEATURES];
    };
    char room[VERTEX_BYTES];
};

static void prepare(struct graph *graph) {
    union tastes *tastes = allocate(graph->vertices, sizeof *tastes);
    for (int v = 0; v < graph->vertices; v++) {
        for (int f = 0; f < FEATURES; f++) {
            tastes[v].user[f] = uniform();
            tastes[v].item[f] = uniform();
        }
    }
    graph->properties = tastes;
}

/* One step of gradient descent. Returns the error before it. */
static inline double fit(double *restrict user, double *restrict item, int rating) {
    double error = rating;
    for (int f = 0; f < FEATURES; f++)
        error -= user[f] * item[f];
    for (int f = 0; f < FEATURES; f++) {
        double old = user[f];
        user[f] += 0.01 * error * item[f];
        item[f] += 0.01 * error * old;
    }
    return error;
}

static int kernel(void *argument) {
    struct graph graph = *(struct graph *)argument;
    union tastes *tastes = graph.properties;
    int count = graph.first[graph.vertices];
    double squares = 0;
    for (struct edge *edge = graph.edges; edge < graph.edges + count; edge++) {
        double error = fit(tastes[edge->source].user, tastes[edge->target].item, edge->weight);
        squares += error * error;
    }
    return (int)squares;
}
