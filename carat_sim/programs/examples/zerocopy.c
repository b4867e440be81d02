/* Packets' payloads appear as one buffer, uncopied, under --backend mmp. Others must copy. */
#include <carat_sim.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PACKETS = 6, HEADER = 54 };

int main(void) {
    char *buffer = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *packets[PACKETS];
    size_t received = 0;
    for (int i = 0; i < PACKETS; i++) {
        size_t size = 511 + 101 * i; /* odd sizes, so some words are seamed */
        char *packet = packets[i] = malloc(HEADER + size);
        memset(packet + HEADER, 'a' + i, size);
        if (sim_translate(buffer + received, packet + HEADER, size) != 0)
            memcpy(buffer + received, packet + HEADER, size);
        received += size;
    }
    unsigned checksum = 0;
    for (size_t i = 0; i < received / 4; i++) checksum = 31 * checksum + ((unsigned *)buffer)[i];
    printf("%zu bytes, checksum %08x, first seam %.4s\n", strlen(buffer), checksum, buffer + 508);
    munmap(buffer, 8192);
    for (int i = 0; i < PACKETS; i++) free(packets[i]);
    return 0;
}
