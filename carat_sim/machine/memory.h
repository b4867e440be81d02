#pragma once
#include "machine/base.h"

/* What has happened to a chunk of memory, and to its shadow. */
enum { NEVER_WRITTEN, CHANGED, SAVED };

typedef struct {
    u8 *data;    /* physical memory, and then the swap area */
    u32 *shadow; /* for each word, the identity of the pointer in it */
    u8 *chunks;
    u64 size;                       /* of physical memory */
    u64 page;                       /* `machine.page`. PAGE is only its default */
    u64 total;                      /* with the swap area */
    u64 library_start, library_end; /* what the shared library has used of the area after that */
} Memory;

void memory_will_write(Memory *memory, u64 at, u64 size);
void memory_fill(Memory *memory, u64 at, u64 size, u8 byte);
void memory_move(Memory *memory, u64 target, u64 source, u64 size);

/* Where in `data` the bytes of a flat address are, whether or not they are swapped out. */
static inline u64 storage(u64 address) {
    return address & (SWAPPED - 1);
}

/* How much of a range lies in its first chunk. */
static inline u64 in_first_chunk(u64 at, u64 size) {
    return min(size, CHUNK - at % CHUNK);
}
