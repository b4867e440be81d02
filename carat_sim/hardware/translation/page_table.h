/* The four-level x86-64 page table, with DVM's permission entries as an option.
 *
 *   address     | 47..39 level 4 | 38..30 level 3 | 29..21 level 2 | 20..12 level 1 | offset |
 *   an entry    | 51..12 frame or table | 9 permission entry | 7 large | 1 writable | 0 present |
 *   with bit 9  | 43..12 sixteen 2-bit permissions, one for each sixteenth of its range |
 *
 * A permission entry (DVM section 4.1.1) says that whatever it permits is at its own address, so
 * it replaces a whole subtree. */
#pragma once
#include "hardware/tables.h"

enum { PRESENT = 1, WRITABLE = 1 << 1, LARGE = 1 << 7, PERMISSIONS = 1 << 9 };
enum { LEVELS = 4, ENTRIES = 512, FIELDS = 16, WALK_BLOCK = 64 };

#define FRAME_BITS ((1ULL << 52) - PAGE)
#define ADDRESS_LIMIT (1ULL << 48)

typedef struct {
    TableMemory *memory;
    u64 root;
    u64 largest; /* page */
    bool has_permission_entries;
    Cache *walk_caches[2]; /* which must not keep an entry that changes */
    bool was_visible;      /* whether the last change touched an entry that was present */
} PageTable;

/* What a leaf says of the addresses around one. */
typedef struct {
    u64 start, end;
    u64 shift;
    Access permission;
} Mapping;

/* The bytes that one entry of a level covers. */
static inline u64 span_of(u32 level) {
    return (u64)PAGE << 9 * (level - 1);
}

static inline u64 slot_of(u64 table, u32 level, u64 address) {
    return table + 8 * (address >> (3 + 9 * level) & (ENTRIES - 1));
}

static inline bool is_table(u64 entry, u32 level) {
    return level > 1 && (entry & (PRESENT | LARGE | PERMISSIONS)) == PRESENT;
}

Mapping page_decode(u64 entry, u32 level, u64 address);
void page_table_set(PageTable *table, u64 start, u64 end, Access permission, u64 shift);
