/* Copies a buffer into another domain, again and again. The argument is its size. */
#include <string.h>

#include "../workloads/common.h"

enum { COPIES = 200 };

int main(int argc, char **argv) {
    long size = size_from(argc, argv, 16);
    char *source = allocate(1, size);
    TOAST(HOST) char *volatile target = TOAST_NEW(HOST, char, size);
    __builtin_memcpy(target, source, size);
    sim_phase("kernel");
    for (int i = 0; i < COPIES; i++)
        __builtin_memcpy(target, source, size);
    return 0;
}
