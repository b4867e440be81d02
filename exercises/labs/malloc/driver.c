/* Makes the calls on its standard input. The tests then read its variables. */
#include <stdio.h>
#include <string.h>

enum { HEAP_SIZE = 1 << 20, MOST_CALLS = 8000, SLOTS = 1000 };

void *heap_alloc(size_t size);
void heap_free(void *block);
void *heap_resize(void *block, size_t size);

/* A size of 0 frees the slot's block. Any other allocates it, or resizes it if it has one. */
struct call {
    int slot, size;
};

static char driver_heap[HEAP_SIZE] __attribute__((aligned(16)));
static long driver_size;
static struct call driver_calls[MOST_CALLS];
static long driver_offsets[MOST_CALLS]; /* what each call returned */
static char *driver_blocks[SLOTS];
static int driver_sizes[SLOTS];
static long driver_done;

void *heap_grow(size_t bytes) {
    if (bytes > (size_t)(HEAP_SIZE - driver_size))
        return NULL;
    driver_size += (long)bytes;
    return driver_heap + driver_size - bytes;
}

int driver_is_intact(const char *block, int slot, int size) {
    static char expected[20000];
    memset(expected, slot % 255 + 1, size);
    return !memcmp(block, expected, size);
}

int main(void) {
    size_t count = fread(driver_calls, sizeof *driver_calls, MOST_CALLS, stdin);
    for (; driver_done < (long)count; driver_done++) {
        int slot = driver_calls[driver_done].slot;
        int size = driver_calls[driver_done].size;
        int old_size = driver_sizes[slot];
        char *block = driver_blocks[slot];
        if (block && !driver_is_intact(block, slot, old_size))
            return 1;
        driver_sizes[slot] = size;
        driver_blocks[slot] = NULL;
        if (!size) {
            heap_free(block);
            continue;
        }
        block = driver_blocks[slot] = block ? heap_resize(block, size) : heap_alloc(size);
        if (!block)
            return 2;
        long offset = driver_offsets[driver_done] = block - driver_heap;
        if (offset < 0 || offset + size > driver_size)
            return 3;
        if (!driver_is_intact(block, slot, size < old_size ? size : old_size))
            return 4;
        memset(block, slot % 255 + 1, size);
    }
    return 0;
}
