/* A first-fit malloc on sbrk. The library uses it too, and the kernel sees only its one mapping. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct header {
    struct header *next;
    unsigned size;
    int is_free;
};

static struct header *blocks;

void *malloc(size_t wanted) {
    unsigned size = (wanted + 15) / 16 * 16;
    struct header **link = &blocks;
    while (*link && !((*link)->is_free && (*link)->size >= size))
        link = &(*link)->next;
    if (!*link) {
        struct header *made = sbrk((intptr_t)(sizeof *made + size));
        if (made == (void *)-1)
            return NULL;
        *made = (struct header){.size = size};
        *link = made;
    }
    (*link)->is_free = 0;
    return *link + 1;
}

void free(void *block) {
    if (block)
        ((struct header *)block)[-1].is_free = 1;
}

static void show(void) {
    for (struct header *each = blocks; each; each = each->next)
        printf("[%u %s] ", each->size, each->is_free ? "free" : (char *)(each + 1));
    printf("\n");
}

int main(void) {
    char *volatile first = strdup("a rather long first name");
    char *volatile second = strdup("second");
    show();
    free(first);
    show();
    char *volatile third = strdup("third");
    show();
    return !second || !third;
}
