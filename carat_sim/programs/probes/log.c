/* A shared log: entries come from a network domain, and go to a persistent one.
 * The argument is the size of an entry. */
#include <string.h>

#include "../workloads/common.h"

enum { ENTRIES = 200 };

int main(int argc, char **argv) {
    long size = size_from(argc, argv, 64);
    char *volatile entry = allocate(1, size);
    TOAST(HOST) char *volatile network = TOAST_NEW(HOST, char, size);
    TOAST(PERSISTENT) char *log = TOAST_NEW(PERSISTENT, char, size *ENTRIES);
    sim_phase("kernel");
    for (long i = 0; i < ENTRIES; i++) {
        __builtin_memcpy(entry, network, size);
        __builtin_memcpy(log + i * size, entry, size);
        toast_flush((void *)(log + i * size), size);
    }
    return 0;
}
