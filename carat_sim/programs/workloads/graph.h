/* An R-MAT graph in compressed rows. A second argument runs the kernel on the accelerator. */
#include "common.h"
#if __has_include(<carat_sim.h>)
#include <carat_sim.h>
#else
#define sim_accelerate(entry, argument) entry(argument)
#endif

enum { DEGREE = 8 };
struct graph { int vertices, *first, *target; };

static int kernel(void *graph);

int main(int argc, char **argv) {
    int vertices = SIZE(256), edges = DEGREE * vertices;
    struct graph graph = {vertices, calloc(vertices + 2, sizeof(int)), malloc(edges * sizeof(int))};
    int *from = malloc(edges * sizeof *from), *to = malloc(edges * sizeof *to);
    for (int edge = 0; edge < edges; edge++) {
        int row = 0, column = 0;
        for (int bit = 1; bit < vertices; bit *= 2) { /* the quadrants have 57, 19, 19 and 5% */
            unsigned draw = next() % 100;
            row += bit * (draw >= 76), column += bit * ((draw >= 57 && draw < 76) || draw >= 95);
        }
        from[edge] = row % vertices, to[edge] = column % vertices;
        graph.first[from[edge] + 2]++;
    }
    for (int v = 2; v <= vertices + 1; v++) graph.first[v] += graph.first[v - 1];
    for (int edge = 0; edge < edges; edge++) graph.target[graph.first[from[edge] + 1]++] = to[edge];
    printf("%d\n", argc > 2 ? sim_accelerate(kernel, &graph) : kernel(&graph));
    return 0;
}

#define EACH_EDGE(g, v, edge) for (int edge = (g)->first[v]; edge < (g)->first[(v) + 1]; edge++)
