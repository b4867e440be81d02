/* Allocates a heap in four arrays, as a graph has. The argument is its size in MB. */
#include "../workloads/common.h"

static void *volatile arrays[4];

int main(int argc, char **argv) {
    for (int i = 0; i < 4; i++)
        arrays[i] = allocate(size_from(argc, argv, 32), (1 << 20) / 4);
    return 0;
}
