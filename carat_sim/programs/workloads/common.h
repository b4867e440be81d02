/* What the workloads share. They also compile natively, which is how their output is checked. */
#include <stdio.h>
#include <stdlib.h>

#define SIZE(usual) (argc > 1 ? atoi(argv[1]) : (usual))

static unsigned random_state = 1;
static inline unsigned next(void) { return (random_state = random_state * 1664525 + 1013904223) >> 8; }
static inline double uniform(void) { return next() / 16777216.0; }
