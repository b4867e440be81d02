/* Changing a page table. Entries split and merge as permissions change. */
#include "hardware/translation/page_table.h"

#define NEEDS_TABLE UINT64_MAX
#define EVERY_FIELD 0x55555555ULL

typedef struct {
    Access permission;
    u64 shift;
} PageChange;

static u64 leaf_entry(u64 physical, Access permission, u32 level) {
    if (!permission)
        return 0;
    return physical | PRESENT | (permission == WRITE ? WRITABLE : 0) | (level > 1 ? LARGE : 0);
}

static u64 permission_entry(u64 fields) {
    return fields ? fields << 12 | PERMISSIONS | PRESENT : 0;
}

static Access field_of(u64 entry, u64 index) {
    return entry >> (12 + 2 * index) & 3;
}

Mapping page_decode(u64 entry, u32 level, u64 address) {
    u64 base = round_down(address, span_of(level));
    if (!(entry & PERMISSIONS)) {
        Access permission = (entry & PRESENT) + !!(entry & WRITABLE);
        return (Mapping){base, base + span_of(level), (entry & FRAME_BITS) - base, permission};
    }
    u64 size = span_of(level) / FIELDS;
    u64 first = (address - base) / size;
    u64 last = first + 1;
    Access permission = field_of(entry, first);
    while (first > 0 && field_of(entry, first - 1) == permission)
        first--;
    while (last < FIELDS && field_of(entry, last) == permission)
        last++;
    return (Mapping){base + first * size, base + last * size, 0, permission};
}

bool page_is_table(u64 entry, u32 level) {
    return is_table(entry, level);
}

static void uncache_slot(PageTable *table, u64 slot) {
    for (u32 i = 0; i < 2 && table->walk_caches[i]; i++)
        cache_discard(table->walk_caches[i],
                      cache_peek(table->walk_caches[i], 0, slot / WALK_BLOCK));
}

static void free_table(PageTable *table, u64 address, u32 level) {
    if (level > 1)
        count_references(table->memory, UPDATE_REFS, address, 8, ENTRIES);
    for (u64 slot = address; slot < address + PAGE; slot += 8) {
        u64 entry = peek_entry(table->memory, slot, 8);
        if (is_table(entry, level))
            free_table(table, entry & FRAME_BITS, level - 1);
        if (slot % WALK_BLOCK == 0)
            uncache_slot(table, slot);
    }
    tables_free(table->memory, address, PAGE);
}

/* The entry after a change to [low, high), if it needs no table below it. */
static u64 in_one_entry(PageTable *table, u64 old, u32 level, u64 low, u64 high,
                        PageChange change) {
    bool is_whole = high - low == span_of(level);
    if (!change.permission && (is_whole || !old))
        return 0;
    if (table->has_permission_entries && level > 1 && !(change.shift && change.permission)) {
        u64 size = span_of(level) / FIELDS;
        if ((low | high) % size || !(is_whole || !old || old & PERMISSIONS))
            return NEEDS_TABLE;
        u64 mask = ((1ULL << 2 * ((high - low) / size)) - 1) << 2 * (low / size % FIELDS);
        u64 kept = is_whole ? 0 : old >> 12 & ~mask;
        return permission_entry(kept | (EVERY_FIELD * change.permission & mask));
    }
    if (is_whole && span_of(level) <= table->largest && change.shift % span_of(level) == 0)
        return leaf_entry(low + change.shift, change.permission, level);
    return NEEDS_TABLE;
}

/* A table that says what one leaf said. */
static u64 split_leaf(PageTable *table, u64 old, u32 level, u64 base) {
    u64 child = tables_allocate(table->memory, PAGE);
    for (u64 index = 0; old && index < ENTRIES; index++) {
        u64 address = base + index * span_of(level - 1);
        Mapping mapping = page_decode(old, level, address);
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
    u64 count = ENTRIES / FIELDS;
    u64 size = span_of(level - 1);
    u64 fields = 0;
    for (u64 step = 0; step < FIELDS; step++) {
        u64 field = ((changed - base) / (count * size) + step) % FIELDS;
        u64 start = base + field * count * size;
        u64 slot = child + 8 * field * count;
        count_references(table->memory, UPDATE_REFS, slot, 8, count);
        Access permission = NONE;
        if (table->has_permission_entries)
            permission =
                page_decode(peek_entry(table->memory, slot, 8), level - 1, start).permission;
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

static void set_pages(PageTable *table, u64 at, u32 level, u64 start, u64 end, PageChange change) {
    for (u64 base = round_down(start, span_of(level)); base < end; base += span_of(level)) {
        u64 slot = slot_of(at, level, base);
        u64 old = read_entry(table->memory, slot, 8, UPDATE_REFS);
        u64 low = max(start, base);
        u64 high = min(end, base + span_of(level));
        u64 new = in_one_entry(table, old, level, low, high, change);
        if (new == NEEDS_TABLE && level > 1) {
            u64 child =
                is_table(old, level) ? old & FRAME_BITS : split_leaf(table, old, level, base);
            set_pages(table, child, level - 1, low, high, change);
            if (!change.permission || (table->has_permission_entries && !change.shift))
                new = merge_table(table, child, level, base, low);
            if (new == NEEDS_TABLE)
                new = child | WRITABLE | PRESENT;
            else
                free_table(table, child, 1); /* its entries are leaves, since they have merged */
        } else if (is_table(old, level)) {
            free_table(table, old & FRAME_BITS, level - 1);
        }
        if (new != old && new != NEEDS_TABLE) {
            write_entry(table->memory, slot, 8, new);
            uncache_slot(table, slot);
            table->was_visible |= old != 0;
        }
    }
}

/* The range and the shift are whole pages. */
void page_table_set(PageTable *table, u64 start, u64 end, Access permission, u64 shift) {
    table->was_visible = false;
    end = min(end, ADDRESS_LIMIT);
    if (start < end)
        set_pages(table, table->root, LEVELS, start, end, (PageChange){permission, shift});
}
