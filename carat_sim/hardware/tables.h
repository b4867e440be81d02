#pragma once
#include "hardware/data_cache.h"
#include "machine/ranges.h"

typedef enum { WALK_REFS, ACCELERATOR_WALK_REFS, UPDATE_REFS, OTHER_REFS } Reference;

/* The free tables of one size. The last is the next to be used. */
typedef struct {
    u64 *addresses;
    u64 count, capacity;
} SpareTables;

/* Addresses start at one page, so that 0 can mean no table. */
typedef struct {
    State *state;
    u8 *data;
    u64 size, capacity;
    u64 in_use, peak;
    u64 references[4];
    RangeMap spare; /* by size */
    DataCaches *caches;
} TableMemory;

u64 tables_allocate(TableMemory *memory, u64 size);
void tables_free(TableMemory *memory, u64 address, u64 size);
void tables_copy(TableMemory *memory, u64 target, u64 source, u64 width, u64 count);

static inline void count_references(TableMemory *memory, Reference kind, u64 address, u64 width,
                                    u64 count) {
    memory->references[kind] += count;
    if (memory->caches)
        caches_touch_table(memory->caches, address, width * count);
}

/* A read that is counted some other way, or not at all. */
static inline u64 peek_entry(TableMemory *memory, u64 address, u64 width) {
    u64 entry = 0;
    __builtin_memcpy(&entry, memory->data + address, width);
    return entry;
}

static inline u64 read_entry(TableMemory *memory, u64 address, u64 width, Reference kind) {
    count_references(memory, kind, address, width, 1);
    return peek_entry(memory, address, width);
}

static inline void write_entry(TableMemory *memory, u64 address, u64 width, u64 entry) {
    count_references(memory, UPDATE_REFS, address, width, 1);
    __builtin_memcpy(memory->data + address, &entry, width);
}
