// When a program defines malloc and free, strdup's block must come from that malloc too.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct header {
    size_t size, magic;
};
static volatile int foreign;

void *malloc(size_t size) {
    struct header *h = sbrk(sizeof *h + (size + 15) / 16 * 16);
    if (h == (void *)-1)
        return NULL;
    *h = (struct header){size, 0xC0FFEE};
    return h + 1;
}

void free(void *p) {
    if (p && ((struct header *)p)[-1].magic != 0xC0FFEE)
        foreign++;
}

int main(void) {
    const char *volatile words[] = {"buddy", "slab", "arena"};
    for (int i = 0; i < 3; i++) {
        char *copy = strdup(words[i]);
        puts(copy);
        free(copy);
    }
    printf("blocks that were not mine: %d\n", foreign);
    return 0;
}
