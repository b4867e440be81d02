/* Copies a buffer into another domain, again and again. The argument is its size. */
#include <carat_sim.h>
#include <stdlib.h>
#include <string.h>

static long size;

static int copy(void *source) {
    TOAST(HOST) char *volatile target = TOAST_NEW(HOST, char, size);
    for (int i = 0; i < 200; i++) memcpy(target, source, size);
    return 0;
}

int main(int argc, char **argv) { return sim_accelerate(copy, calloc(1, size = atol(argv[1]))); }
