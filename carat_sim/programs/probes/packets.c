/* Packets arrive, are delivered to a buffer, and are read once, 32 bits at a time.
 * Arguments: how many; and copy or translate. */
#include <string.h>
#include <sys/mman.h>

#include "../workloads/common.h"

enum { HEADER = 54, PAYLOAD = 1460 };

static char header[HEADER];

int main(int argc, char **argv) {
    long count = size_from(argc, argv, 1);
    int translates = argv[2][0] == 't';
    char **arrived = (char **)allocate(count, sizeof *arrived);
    for (int i = 0; i < count; i++)
        arrived[i] = allocate(1, HEADER + PAYLOAD);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    char *buffer = mmap(NULL, count * PAYLOAD, PROT_READ | PROT_WRITE, flags, -1, 0);

    sim_phase("kernel");
    char *volatile header_copy = header; /* so that the compiler keeps the copies */
    for (long i = 0; i < count; i++) {
        memcpy(header_copy, arrived[i], HEADER);
        if (!translates)
            memcpy(buffer + i * PAYLOAD, arrived[i] + HEADER, PAYLOAD);
        else if (sim_translate(buffer + i * PAYLOAD, arrived[i] + HEADER, PAYLOAD))
            abort();
    }
    int total = 0;
    for (long i = 0; i < count * PAYLOAD / 4; i++)
        total += ((volatile int *)buffer)[i];
    sim_phase("report");
    return total;
}
