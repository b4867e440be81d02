// expect: out-of-bounds at line 16
#include <stdlib.h>

struct packet {
    int length;
    char data[];
};

int main(void) {
#ifdef FIXED
    struct packet *packet = malloc(sizeof *packet + 2);
#else
    struct packet *packet = malloc(sizeof *packet);
#endif
    packet->length = 2;
    packet->data[1] = 'x';
    free(packet);
}
