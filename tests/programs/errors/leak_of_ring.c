// expect: leak at line 11
#include <stdlib.h>

struct link {
    struct link *next;
};

static struct link *ring;
int main(void) {
    for (int i = 0; i < 2; i++) {
        struct link *link = malloc(sizeof *link);
        link->next = ring;
        ring = link;
    }
    ring->next->next = ring;
#ifndef FIXED
    ring = NULL;
#endif
}
