/* Collaborative filtering: each edge is a rating, to be fitted. The size is the number of users. */
#include "graph.h"

enum { FEATURES = 4 };

static int kernel(void *graph) {
    struct graph *g = graph;
    double (*user)[FEATURES] = malloc(g->vertices * sizeof *user), squares = 0;
    double (*item)[FEATURES] = malloc(g->vertices * sizeof *item);
    for (int v = 0; v < g->vertices; v++)
        for (int f = 0; f < FEATURES; f++) user[v][f] = uniform(), item[v][f] = uniform();
    for (int v = 0; v < g->vertices; v++)
        EACH_EDGE(g, v, edge) {
            double *other = item[g->target[edge]], error = 1 + edge % 5;
            for (int f = 0; f < FEATURES; f++) error -= user[v][f] * other[f];
            for (int f = 0; f < FEATURES; f++) {
                double old = user[v][f];
                user[v][f] += 0.01 * error * other[f], other[f] += 0.01 * error * old;
            }
            squares += error * error;
        }
    return squares;
}
