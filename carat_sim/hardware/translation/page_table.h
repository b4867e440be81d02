/* What every format of page table has in common. A format is one file, which fills in the three
 * functions of a PageTable: see radix.c and hashed.c. */
#pragma once
#include "hardware/tables.h"

enum { WALK_BLOCK = 64, MOST_LEVELS = 16, MOST_STEPS = 300 };

/* `address + shift` is physical, for each address in [start, end). */
typedef struct {
    u64 start, end;
    i64 shift;
    Access permission;
} Mapping;

typedef enum { ABSENT, TO_TABLE, TO_FRAME, TO_NEXT, HAS_PERMISSIONS } MeaningKind;

/* What an entry says, for a person to read. */
typedef struct {
    MeaningKind kind;
    u64 target; /* an address, or the fields of a permission entry */
    Access permission;
} Meaning;

typedef struct {
    const struct PageTable *table;
    u64 slot, entry;
    u32 level;
    bool did_hit;
} WalkStep;

/* Reads page tables through a cache of their blocks, which are tagged by physical address. */
typedef struct Walker {
    Cache cache;
    bool keeps_leaves;
    Reference kind;
    u64 walks;
    u32 step_count; /* of the last walk */
    WalkStep steps[MOST_STEPS];
} Walker;

/* The tables of all domains. */
typedef struct PageTable {
    Mapping (*walk)(struct PageTable *table, Walker *walker, u32 domain, u64 address);
    /* The range and the shift are whole pages. */
    void (*set)(struct PageTable *table, u32 domain, Mapping change);
    Meaning (*explain)(const struct PageTable *table, u64 entry, u32 level);

    TableMemory *memory;
    u64 page, largest; /* sizes of page */
    u64 limit;         /* of its addresses */
    u32 levels, index_bits;
    bool has_permission_entries;
    Numbered roots;

    Walker **walkers; /* whose caches must not keep an entry that changes */
    u32 walker_count;
    bool was_visible; /* whether the last change touched an entry that was present */
    /* If the table itself is at addresses that need translating, this does so. */
    void (*locate)(void *owner, Walker *walker, u64 slot);
    void *owner;
} PageTable;

Mapping page_table_walk(PageTable *table, Walker *walker, u32 domain, u64 address);
void page_table_set(PageTable *table, u32 domain, Mapping change);
u64 page_table_root(PageTable *table, u32 domain);
u64 walker_read(Walker *walker, PageTable *table, u64 slot, u32 level, bool is_leaf);
void page_table_uncache(PageTable *table, u64 slot);
