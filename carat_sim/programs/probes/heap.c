/* Touches each page of a heap. The argument is its size in MB. */
#include <stdlib.h>

int main(int argc, char **argv) {
    long size = atol(argv[1]) << 20;
    volatile char *heap = malloc(size);
    for (long at = 0; at < size; at += 4096) heap[at];
    return 0;
}
