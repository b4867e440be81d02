/* The radix page table: a tree of tables, each indexed by some bits of the address. With 4 KB pages
 * and four levels it is x86-64's:
 *
 *   address     | 47..39 level 4 | 38..30 level 3 | 29..21 level 2 | 20..12 level 1 | offset |
 *   an entry    | 51..12 frame or table | 9 permission entry | 7 large | 1 writable | 0 present |
 *   with bit 9  | 43..12 sixteen 2-bit permissions, one for each sixteenth of its range |
 *
 * A permission entry (DVM section 4.1.1) says that whatever it permits is at its own address, so
 * it replaces a whole subtree. Entries split and merge as permissions change. Pages of under 4 KB
 * leave room only for the two lowest flags. */
#include "hardware/translation/page_table.h"

enum { PRESENT = 1, WRITABLE = 1 << 1, LARGE = 1 << 7, PERMISSIONS = 1 << 9, FIELDS = 16 };

#define NEEDS_TABLE UINT64_MAX
#define EVERY_FIELD 0x55555555ULL

/* The bytes that one entry of a level covers. */
static inline u64 span_of(const PageTable *table, u32 level) {
    return table->page << table->index_bits * (level - 1);
}

static inline u64 entries_in(const PageTable *table) {
    return 1ULL << table->index_bits;
}

static inline u64 slot_of(const PageTable *table, u64 at, u32 level, u64 address) {
    return at + 8 * (address >> __builtin_ctzll(span_of(table, level)) & (entries_in(table) - 1));
}

static inline u64 flags_of(const PageTable *table, u64 entry) {
    return entry & (min(table->page, PAGE) - 1);
}

static inline u64 address_in(const PageTable *table, u64 entry) {
    return entry - flags_of(table, entry);
}

static inline bool is_leaf_at(const PageTable *table, u64 entry, u32 level) {
    return level == 1 || flags_of(table, entry) & (LARGE | PERMISSIONS);
}

static inline bool is_table(const PageTable *table, u64 entry, u32 level) {
    return entry && !is_leaf_at(table, entry, level);
}

static Access field_of(u64 entry, u64 index) {
    return entry >> (12 + 2 * index) & 3;
}

/* Reading */

/* What an entry that leads to no table says of the addresses around one. */
HOT static inline Mapping page_decode(const PageTable *table, u64 entry, u32 level, u64 address) {
    u64 span = span_of(table, level);
    u64 base = round_down(address, span);
    if (!(flags_of(table, entry) & PERMISSIONS)) {
        Access permission = (entry & PRESENT) + !!(entry & WRITABLE);
        return (Mapping){base, base + span, (i64)(address_in(table, entry) - base), permission};
    }
    u64 size = span / FIELDS;
    u64 first = (address - base) >> __builtin_ctzll(size);
    u64 last = first + 1;
    Access permission = field_of(entry, first);
    while (first > 0 && field_of(entry, first - 1) == permission)
        first--;
    while (last < FIELDS && field_of(entry, last) == permission)
        last++;
    return (Mapping){base + first * size, base + last * size, 0, permission};
}

Mapping radix_walk(PageTable *table, Walker *walker, u32 domain, u64 address) {
    u64 at = page_table_root(table, domain);
    if (address >= table->limit)
        return (Mapping){0};
    for (u32 level = table->levels;; level--) {
        u64 slot = slot_of(table, at, level, address);
        bool is_leaf = is_leaf_at(table, peek_entry(table->memory, slot, 8), level);
        u64 entry = walker_read(walker, table, slot, level, is_leaf);
        if (is_leaf || !entry)
            return page_decode(table, entry, level, address);
        at = address_in(table, entry);
    }
}

Meaning radix_explain(const PageTable *table, u64 entry, u32 level) {
    if (flags_of(table, entry) & PERMISSIONS)
        return (Meaning){HAS_PERMISSIONS, entry >> 12};
    MeaningKind kind = is_table(table, entry, level) ? TO_TABLE : TO_FRAME;
    Access permission = page_decode(table, entry, level, 0).permission;
    return (Meaning){entry ? kind : ABSENT, address_in(table, entry), permission};
}

/* Changing */

static u64 leaf_entry(u64 physical, Access permission, u32 level) {
    if (!permission)
        return 0;
    return physical | PRESENT | (permission == WRITE ? WRITABLE : 0) | (level > 1 ? LARGE : 0);
}

static u64 permission_entry(u64 fields) {
    return fields ? fields << 12 | PERMISSIONS | PRESENT : 0;
}

static void free_table(PageTable *table, u64 at, u32 level) {
    if (level > 1)
        count_references(table->memory, UPDATE_REFS, at, 8, entries_in(table));
    for (u64 slot = at; slot < at + 8 * entries_in(table); slot += 8) {
        u64 entry = peek_entry(table->memory, slot, 8);
        if (is_table(table, entry, level))
            free_table(table, address_in(table, entry), level - 1);
        if (slot % WALK_BLOCK == 0)
            page_table_uncache(table, slot);
    }
    tables_free(table->memory, at, 8 * entries_in(table));
}

/* The entry after a change within its range, if it needs no table below it. */
static u64 in_one_entry(PageTable *table, u64 old, u32 level, Mapping change) {
    u64 span = span_of(table, level);
    u64 low = change.start;
    u64 high = change.end;
    bool is_whole = high - low == span;
    if (!change.permission && (is_whole || !old))
        return 0;
    if (table->has_permission_entries && level > 1 && !(change.shift && change.permission)) {
        u64 size = span / FIELDS;
        if ((low | high) % size || !(is_whole || !old || old & PERMISSIONS))
            return NEEDS_TABLE;
        u64 mask = ((1ULL << 2 * ((high - low) / size)) - 1) << 2 * (low / size % FIELDS);
        u64 kept = is_whole ? 0 : old >> 12 & ~mask;
        return permission_entry(kept | (EVERY_FIELD * change.permission & mask));
    }
    if (is_whole && span <= table->largest && (u64)change.shift % span == 0)
        return leaf_entry(low + change.shift, change.permission, level);
    return NEEDS_TABLE;
}

/* A table that says what one leaf said. */
static u64 split_leaf(PageTable *table, u64 old, u32 level, u64 base) {
    u64 child = tables_allocate(table->memory, 8 * entries_in(table));
    for (u64 index = 0; old && index < entries_in(table); index++) {
        u64 address = base + index * span_of(table, level - 1);
        Mapping mapping = page_decode(table, old, level, address);
        u64 entry = leaf_entry(address + mapping.shift, mapping.permission, level - 1);
        if (old & PERMISSIONS && level > 2)
            entry = permission_entry(EVERY_FIELD * mapping.permission);
        if (entry)
            write_entry(table->memory, child + 8 * index, 8, entry);
    }
    return child;
}

/* One entry that says what a whole table says, if there is one. It starts with the sixteenth that
 * has changed, which most often rules that out. */
static u64 merge_table(PageTable *table, u64 child, u32 level, u64 base, u64 changed) {
    u64 parts = min(FIELDS, entries_in(table));
    u64 count = entries_in(table) / parts;
    u64 size = span_of(table, level - 1);
    u64 fields = 0;
    for (u64 step = 0; step < parts; step++) {
        u64 field = ((changed - base) / (count * size) + step) % parts;
        u64 start = base + field * count * size;
        u64 slot = child + 8 * field * count;
        count_references(table->memory, UPDATE_REFS, slot, 8, count);
        u64 first = peek_entry(table->memory, slot, 8);
        Access permission = NONE;
        if (table->has_permission_entries)
            permission = page_decode(table, first, level - 1, start).permission;
        for (u64 i = 0; i < count; i++) {
            u64 uniform = level > 2 ? permission_entry(EVERY_FIELD * permission)
                                    : leaf_entry(start + i * size, permission, 1);
            if (peek_entry(table->memory, slot + 8 * i, 8) != uniform)
                return NEEDS_TABLE;
        }
        fields |= (u64)permission << 2 * field;
    }
    return permission_entry(fields);
}

static void set_pages(PageTable *table, u64 at, u32 level, Mapping change) {
    u64 span = span_of(table, level);
    for (u64 base = round_down(change.start, span); base < change.end; base += span) {
        u64 slot = slot_of(table, at, level, base);
        u64 old = read_entry(table->memory, slot, 8, UPDATE_REFS);
        bool had_table = is_table(table, old, level);
        Mapping part = change;
        part.start = max(change.start, base);
        part.end = min(change.end, base + span);
        u64 new = in_one_entry(table, old, level, part);
        if (new == NEEDS_TABLE && level > 1) {
            u64 child = had_table ? address_in(table, old) : split_leaf(table, old, level, base);
            set_pages(table, child, level - 1, part);
            if (!change.permission || (table->has_permission_entries && !change.shift))
                new = merge_table(table, child, level, base, part.start);
            if (new == NEEDS_TABLE)
                new = child | WRITABLE | PRESENT;
            else
                free_table(table, child, 1); /* its entries are leaves, since they have merged */
        } else if (had_table) {
            free_table(table, address_in(table, old), level - 1);
        }
        if (new != old && new != NEEDS_TABLE) {
            write_entry(table->memory, slot, 8, new);
            page_table_uncache(table, slot);
            table->was_visible |= old != 0;
        }
    }
}

void radix_set(PageTable *table, u32 domain, Mapping change) {
    u64 root = page_table_root(table, domain);
    if (change.start < change.end)
        set_pages(table, root, table->levels, change);
}
