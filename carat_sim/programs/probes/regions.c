/* Reads from blocks at random. Under carat.regions=allocation, the argument is how many regions. */
#include <stdlib.h>

int main(int argc, char **argv) {
    int count = atoi(argv[1]), sum = 0, **blocks = malloc(count * sizeof *blocks);
    for (int i = 0; i < count; i++) blocks[i] = calloc(1, sizeof(int));
    for (unsigned i = 0, random = 1; i < 20000; i++) sum += *blocks[((random = random * 1664525 + 1013904223) >> 8) % count];
    return sum;
}
