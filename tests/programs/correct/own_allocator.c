/* An allocator carves blocks from memory of its own, with a header before each. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct header {
    size_t size;
    struct header *next;
};
struct arena {
    char *next;
    char space[256];
};

static struct header *spare;

static void *take(size_t size) {
    struct header *block = spare && spare->size >= size ? spare : NULL;
    if (block)
        spare = block->next;
    else {
        block = sbrk((intptr_t)(sizeof *block + size));
        block->size = size;
    }
    return block + 1;
}

static void give(void *pointer) {
    struct header *block = (struct header *)pointer - 1;
    block->next = spare;
    spare = block;
}

static void *bump(struct arena *arena, size_t size) {
    char *aligned = (char *)(((uintptr_t)arena->next + 15) & ~(uintptr_t)15);
    arena->next = aligned + size;
    return aligned;
}

int main(void) {
    char *first = take(32);
    char *second = take(32);
    strcpy(first, "first");
    printf("%s %d\n", first, first + 32 + sizeof(struct header) == second);
    give(first);
    strcpy(take(16), "again");

    struct arena *arena = malloc(sizeof *arena);
    arena->next = arena->space;
    long *numbers = bump(arena, 3 * sizeof *numbers);
    numbers[2] = 9;
    printf("%s %ld\n", first, numbers[2]);
    free(arena);
}
