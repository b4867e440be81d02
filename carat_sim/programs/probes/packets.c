/* Packets arrive, and a thread delivers and reads them. Arguments: copy or translate; how many. */
#include <carat_sim.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HEADER = 54, PAYLOAD = 1460 };
static int count, translates;

static int receive(void *arrived) {
    char *buffer = mmap(NULL, count * PAYLOAD, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    volatile long header[HEADER / 8 + 1], sum = 0;
    long total = 0;
    for (int i = 0; i < count; i++) {
        char *packet = ((char **)arrived)[i];
        memcpy((void *)header, packet, HEADER);
        if (!translates) memcpy(buffer + i * PAYLOAD, packet + HEADER, PAYLOAD);
        else if (sim_translate(buffer + i * PAYLOAD, packet + HEADER, PAYLOAD)) abort();
    }
    for (int i = 0, words = count * PAYLOAD / 8; i < words; i++) total += ((long *)buffer)[i];
    return (sum = total) != 0;
}

int main(int argc, char **argv) {
    translates = argv[1][0] == 't', count = atoi(argv[2]);
    char **arrived = malloc(count * sizeof *arrived);
    for (int i = 0; i < count; i++) arrived[i] = calloc(1, HEADER + PAYLOAD);
    return sim_accelerate(receive, arrived);
}
