/* Lab 14: an array as a tree. README.md explains it. */
#include <carat_sim.h>

void array_set(long index, long value) {}

long array_get(long index) { return 0; }

/* The sum of the elements from `first` up to, but without, `end`. */
long array_sum(long first, long end) { return 0; }
