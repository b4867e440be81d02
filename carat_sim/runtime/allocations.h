#pragma once
#include "runtime/traces.h"

enum { BATCH = 1024, REMEMBERED_FREES = 1 << 14, SMALL_PEAKS = 32 };

typedef struct {
    u64 address;
    u64 size;
    struct Marks *marks;
    u32 identity;
    u32 next; /* the index of the next entry in its bucket, or in the list of spare entries */
    u32 escapes;
    u32 peak_escapes;
    u32 made; /* a trace */
    union {
        u32 place; /* while it lives: in the table's list */
        u32 freed; /* afterwards: a trace */
    };
    u32 process;
    u16 kind : 9;
    u8 align_bits : 6;
    bool is_freed : 1;
    bool is_pinned : 1;
    bool is_shared : 1; /* another process has a permission for it */
    bool may_grow : 1;  /* it is a stack that might have to move to grow */
    bool is_roomy : 1;  /* it has spare room to grow into */
    bool is_mapping : 1;
    bool is_stack : 1;
    bool is_typed : 1; /* it is of one of ToAST's memory types */
    bool has_history : 1;
    bool has_holders : 1; /* see holders.c */
} Allocation;

/* What only an allocation that has been moved, pinned or searched for needs. */
typedef struct {
    Range *slots; /* its escapes, once the table is indexed */
    i64 shift;    /* how far it has moved since it was made */
    u64 move_number, move_instruction, move_source;
    u32 move_trace;
    u32 pin_trace;
    u32 holders;
    const char *pin_reason;
} History;

typedef struct {
    Allocation *entries;
    History *histories;
} Batch;

/* Entries never move. They are numbered by index, from 1, and are made a batch at a time. */
typedef struct AllocationTable {
    State *state;
    u32 *buckets; /* a hash table by identity */
    u64 bucket_count;
    Batch *batches;
    u64 batches_capacity;
    u32 indexes_used, spare;
    u32 *list; /* of the live ones */
    u64 list_capacity;
    u64 live, peak, total;
    u32 *recently_freed;
    u64 frees;
    bool has_moved_any;
    bool counts_every_escape; /* in place of the peak */
    RangeMap freed_peaks; /* for each peak number of escapes, how many freed allocations had it */
    Range *small_peaks[SMALL_PEAKS]; /* hints into that */
    RangeMap pinned;                 /* the live pinned allocations, by address */
    Traces traces;

    /* A run that moves nothing needs none of these, so each is built when first asked for. */
    RangeMap by_address;
    u64 listed_up_to; /* the last identity that is in by_address */
    bool is_indexed;  /* each History lists its slots */
    u64 index_price;  /* of finding the slots again, counted in changes to those lists */
    u64 index_credit; /* how many more may be added before the lists are dropped */
    bool is_ranked;
    Range *ranking; /* those in memory, with the most escapes first */
} AllocationTable;

HOT static inline Allocation *entry_at(AllocationTable *table, u32 index) {
    return &table->batches[index / BATCH].entries[index % BATCH];
}

/* A live allocation, or a recently freed one. */
HOT static inline Allocation *allocation_of(AllocationTable *table, Identity identity) {
    u32 index = table->buckets[identity & (table->bucket_count - 1)];
    while (index) {
        Allocation *entry = entry_at(table, index);
        if (entry->identity == (u32)identity)
            return entry;
        index = entry->next;
    }
    return NULL;
}

static inline Allocation *live_allocation(AllocationTable *table, Identity identity) {
    Allocation *found = allocation_of(table, identity);
    return found && !found->is_freed ? found : NULL;
}

History *history_of(AllocationTable *table, Allocation *allocation);
Allocation *table_add(AllocationTable *table, u64 address, u64 size);
void table_remove(AllocationTable *table, Allocation *allocation, u32 trace);
void table_gain(AllocationTable *table, Allocation *target, u64 slot, bool counts);
void table_lose(AllocationTable *table, Allocation *target, u64 slot, bool counts);
void table_index_slot(AllocationTable *table, Allocation *target, u64 slot);
void table_list_between(Cpu *cpu, u64 start, u64 end, Buffer *identities);
Range *table_listed_from(AllocationTable *table, u64 address);
Allocation *table_containing(AllocationTable *table, u64 address);
Allocation *table_pinned_at(AllocationTable *table, u64 address);
Allocation *table_owner(AllocationTable *table, Value pointer);
Value handle_of(Cpu *cpu, Value pointer);
void table_unlist(AllocationTable *table, Allocation *allocation);
void table_list(AllocationTable *table, Allocation *allocation);
