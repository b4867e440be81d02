/* Boundary tags, and a list of free blocks for each power of two. */
#include <stddef.h>
#include <string.h>

void *heap_grow(size_t bytes);

enum { USED = 1, FOLLOWS_USED = 2, LEAST = 32, CLASSES = 21 };

typedef struct block {
    size_t tag; /* its size, with the header, and the two flags */
    struct block *next, *previous;
} Block;

static Block *lists[CLASSES];
static Block *end; /* a header of size 0 */

static size_t size_of(const Block *block) {
    return block->tag & ~15UL;
}

static Block *after(Block *block) {
    return (Block *)((char *)block + size_of(block));
}

static Block *before(Block *block) {
    return (Block *)((char *)block - ((size_t *)block)[-1]);
}

static int class_of(size_t size) {
    return 63 - __builtin_clzl(size);
}

static void unlist(Block *block) {
    if (block->next)
        block->next->previous = block->previous;
    if (block->previous)
        block->previous->next = block->next;
    else
        lists[class_of(size_of(block))] = block->next;
}

static void release(Block *block) {
    size_t size = size_of(block);
    Block *next = after(block);
    if (!(next->tag & USED)) {
        unlist(next);
        size += size_of(next);
    }
    if (!(block->tag & FOLLOWS_USED)) {
        block = before(block);
        unlist(block);
        size += size_of(block);
    }
    block->tag = size | FOLLOWS_USED;
    next = after(block);
    ((size_t *)next)[-1] = size;
    next->tag &= ~(size_t)FOLLOWS_USED;
    Block **list = &lists[class_of(size)];
    block->previous = NULL;
    block->next = *list;
    if (*list)
        (*list)->previous = block;
    *list = block;
}

/* Use the first `size` bytes of a block that is in no list. */
static void *take(Block *block, size_t size) {
    size_t spare = size_of(block) - size;
    block->tag |= USED;
    after(block)->tag |= FOLLOWS_USED;
    if (spare >= LEAST) {
        block->tag -= spare;
        after(block)->tag = spare | USED | FOLLOWS_USED;
        release(after(block));
    }
    return (void *)&block->next;
}

static Block *grow(size_t size) {
    if (!end) {
        end = (Block *)((char *)heap_grow(16) + 8);
        end->tag = USED | FOLLOWS_USED;
    }
    Block *block = end->tag & FOLLOWS_USED ? end : before(end);
    if (!heap_grow(size - size_of(block)))
        return NULL;
    if (block != end)
        unlist(block);
    block->tag = size | FOLLOWS_USED;
    end = after(block);
    end->tag = USED;
    return block;
}

static size_t padded(size_t size) {
    return size < LEAST - 8 ? LEAST : (size + 8 + 15) & ~15UL;
}

void *heap_alloc(size_t size) {
    size = padded(size);
    for (int class = class_of(size); class < CLASSES; class++) {
        for (Block *block = lists[class]; block; block = block->next) {
            if (size_of(block) >= size) {
                unlist(block);
                return take(block, size);
            }
        }
    }
    Block *block = grow(size);
    return block ? take(block, size) : NULL;
}

void heap_free(void *bytes) {
    release((Block *)((char *)bytes - 8));
}

void *heap_resize(void *bytes, size_t size) {
    Block *block = (Block *)((char *)bytes - 8);
    Block *next = after(block);
    if (!(next->tag & USED) && size_of(block) + size_of(next) >= padded(size)) {
        unlist(next);
        block->tag += size_of(next);
    }
    if (size_of(block) >= padded(size))
        return take(block, padded(size));
    void *larger = heap_alloc(size);
    if (larger) {
        memcpy(larger, bytes, size_of(block) - 8);
        release(block);
    }
    return larger;
}
