/* Lab 16: an allocator. README.md explains it. */
#include <stddef.h>
#include <string.h>

void *heap_grow(size_t bytes);

/* This works until the heap is full, since it never uses anything again. */
void *heap_alloc(size_t size) {
    return heap_grow((size + 15) / 16 * 16);
}

void heap_free(void *block) {}

void *heap_resize(void *block, size_t size) {
    return NULL;
}
