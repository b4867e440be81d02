/* The multi-level permissions table (section 3.4), with vectors or with mini-SST entries.
 *
 *   address   | 31..22 root | 21..12 mid | 11..6 leaf | 5..0 within sixteen words |
 *
 * With vectors, a leaf is sixteen permissions, and an upper entry is a pointer or (top bit set)
 * eight. A zero word is an entry with no permissions, in either format. */
#include "schemes/mondrian/supervisor.h"

enum { LEAF = 2 };

#define NEEDS_LOWER_TABLE (-1)

static const u32 OWNED_BITS[] = {22, 12, 6}; /* an entry of each level owns 2**bits bytes */
static const i64 ENTRY_COUNTS[] = {1024, 1024, 64};

static u32 pointer_entry(u32 kind, u64 address) {
    return kind << 30 | address >> 2;
}

static u64 target_of(u32 entry) {
    return (u64)(entry & ((1U << 30) - 1)) << 2;
}

static bool points_to_table(u32 entry, u32 level) {
    return level < LEAF && entry && entry >> 30 == TABLE_ENTRY;
}

static u32 sub_blocks_of(const Permissions *domain, u32 level) {
    return domain->kind == VECTOR_TABLE && level < LEAF ? 8 : SUB_BLOCKS;
}

static i64 sub_block_of(const Permissions *domain, u32 level) {
    return (1LL << OWNED_BITS[level]) >> __builtin_ctz(sub_blocks_of(domain, level));
}

static void decode_entry(Permissions *domain, u32 entry, u32 level, i64 base, SegmentList *list) {
    i64 sub_block = sub_block_of(domain, level);
    if (!entry) {
        list->kind = EMPTY;
        add_segment_to(list, (Segment){base, base + (1LL << OWNED_BITS[level])});
    } else if (domain->kind == VECTOR_TABLE) {
        list->kind = VECTOR;
        decode_vector(entry, base, sub_block, sub_blocks_of(domain, level), list);
    } else if (entry >> 30 == MINI_SST_ENTRY) {
        list->kind = MINI_SST;
        decode_mini_sst(entry, base, sub_block, list);
    } else if (entry >> 30 == VECTOR_ENTRY) {
        list->kind = ESCAPE_TO_VECTOR;
        u32 bits = read_entry(domain->memory, target_of(entry), 4, WALK_REFS);
        decode_vector(bits, base, sub_block, SUB_BLOCKS, list);
    } else {
        list->kind = TRANSLATION;
        u32 words[RECORD_WORDS];
        for (u64 i = 0; i < RECORD_WORDS; i++)
            words[i] = read_entry(domain->memory, target_of(entry) + 4 * i, 4, WALK_REFS);
        decode_record(words, base, sub_block, list);
    }
}

void multilevel_lookup(Permissions *domain, i64 address, SegmentList *list) {
    u64 table = domain->root;
    for (u32 level = 0; level <= LEAF; level++) {
        u64 index = address >> OWNED_BITS[level] & (ENTRY_COUNTS[level] - 1);
        u32 entry = read_entry(domain->memory, table + 4 * index, 4, WALK_REFS);
        if (!points_to_table(entry, level)) {
            list->count = 0;
            decode_entry(domain, entry, level, address & -(1LL << OWNED_BITS[level]), list);
            return;
        }
        table = target_of(entry);
    }
}

/* Put words in table memory, and make an entry that points to them. */
static u32 store_words(Permissions *domain, u32 kind, const u32 *words, u64 count) {
    u64 address = tables_allocate(domain->memory, 4 * count);
    for (u64 i = 0; i < count; i++)
        write_entry(domain->memory, address + 4 * i, 4, words[i]);
    return pointer_entry(kind, address);
}

/* The entries in the middle of a long translated segment all say the same, so they share one. */
static u32 record_entry(Permissions *domain, const u32 *words) {
    const u8 *newest = domain->memory->data + target_of(domain->last_record);
    if (!domain->last_record || memcmp(newest, words, sizeof *words * RECORD_WORDS) != 0) {
        domain->last_record = store_words(domain, RECORD_ENTRY, words, RECORD_WORDS);
        ranges_put(&domain->record_users, domain->last_record, domain->last_record + 1ULL, 0);
    }
    ranges_at(&domain->record_users, domain->last_record)->value++;
    return domain->last_record;
}

static void release_record(Permissions *domain, u32 entry) {
    if (--ranges_at(&domain->record_users, entry)->value)
        return;
    ranges_cut(&domain->record_users, entry, entry + 1ULL);
    tables_free(domain->memory, target_of(entry), 4ULL * RECORD_WORDS);
    if (entry == domain->last_record)
        domain->last_record = 0;
}

/* An entry describes as much as it can of the segments that reach in from either side. */
static void reach_out(Permissions *domain, SegmentList *inside, i64 base, i64 sub_block) {
    u32 bits = __builtin_ctzll(sub_block);
    i64 end = base + SUB_BLOCKS * sub_block;
    u64 back = min((base - supervisor_around(domain, base).start) >> bits, MOST_BACK);
    u64 forward = min((supervisor_around(domain, end - 1).end - end) >> bits, MOST_FORWARD);
    inside->each[0].start -= (i64)back * sub_block;
    inside->each[inside->count - 1].end += (i64)forward * sub_block;
}

static u32 mini_sst_entry(Permissions *domain, SegmentList *inside, i64 base, i64 sub_block) {
    reach_out(domain, inside, base, sub_block);
    u32 bits = __builtin_ctzll(sub_block);
    for (Segment *each = inside->each; each < inside->each + inside->count; each++) {
        each->start = (each->start - base) >> bits;
        each->end = (each->end - base) >> bits;
    }
    return (u32)MINI_SST_ENTRY << 30 | encode_mini_sst(inside);
}

/* The entry for a range, or NEEDS_LOWER_TABLE. */
static i64 encode_entry(Permissions *domain, u32 level, i64 base) {
    i64 sub_block = sub_block_of(domain, level);
    SegmentList inside;
    i64 end = base + (1LL << OWNED_BITS[level]);
    supervisor_within(domain, base, end, sub_blocks_of(domain, level), &inside);
    bool is_aligned = true;
    bool is_translated = false;
    for (const Segment *each = inside.each; each < inside.each + inside.count; each++) {
        is_aligned &= !(each->end & (sub_block - 1));
        is_translated |= each->shift != 0;
    }
    if (inside.count == 1 && !inside.each[0].permission)
        return 0;
    u32 words[RECORD_WORDS];
    if (is_translated && domain->kind == MINI_SST_TABLE) {
        if (level < LEAF && !(is_aligned && inside.count <= 4))
            return NEEDS_LOWER_TABLE;
        if (inside.count <= 4)
            reach_out(domain, &inside, base, sub_block);
        encode_record(&inside, base, sub_block, words);
        return record_entry(domain, words);
    }
    if (!is_aligned)
        return NEEDS_LOWER_TABLE;
    if (domain->kind == MINI_SST_TABLE && inside.count <= 4)
        return mini_sst_entry(domain, &inside, base, sub_block);
    words[0] = encode_vector(&inside, base, sub_block);
    if (domain->kind == MINI_SST_TABLE)
        return store_words(domain, VECTOR_ENTRY, words, 1);
    return words[0] | (u32)(level < LEAF) << 31;
}

/* Free whatever an entry points to. */
static void release_entry(Permissions *domain, u32 entry, u32 level) {
    TableMemory *memory = domain->memory;
    u64 target = target_of(entry);
    if (level < LEAF && points_to_table(entry, level)) {
        u64 count = ENTRY_COUNTS[level + 1];
        count_references(memory, UPDATE_REFS, target, 4, count);
        for (u64 i = 0; i < count; i++)
            release_entry(domain, peek_entry(memory, target + 4 * i, 4), level + 1);
        tables_free(memory, target, 4 * count);
    } else if (domain->kind == MINI_SST_TABLE && entry >> 30 == VECTOR_ENTRY) {
        tables_free(memory, target, 4);
    } else if (domain->kind == MINI_SST_TABLE && entry >> 30 == RECORD_ENTRY) {
        release_record(domain, entry);
    }
}

static void update_level(Permissions *domain, u64 table, u32 level, i64 origin, Change change);

/* A new table for the range that an entry of `level` owns. */
static u32 lower_table(Permissions *domain, u32 level, i64 base) {
    u64 table = tables_allocate(domain->memory, 4 * ENTRY_COUNTS[level + 1]);
    i64 end = base + (1LL << OWNED_BITS[level]);
    for (i64 at = base; at < end;) {
        Segment segment = supervisor_around(domain, at);
        i64 stop = (i64)min(segment.end, end);
        if (segment.permission)
            update_level(domain, table, level + 1, base, (Change){at, stop, at, stop});
        at = segment.end;
    }
    return pointer_entry(TABLE_ENTRY, table);
}

/* Such a range has a zero entry, which describes nothing beyond itself. */
static bool is_forbidden(Permissions *domain, i64 start, i64 end) {
    Segment segment = supervisor_around(domain, start);
    return !segment.permission && end <= segment.end;
}

/* A mini-SST entry can describe what lies two entries away. So a neighbour is rewritten too, if a
 * segment that it holds part of has become longer or shorter. */
static void update_level(Permissions *domain, u64 table, u32 level, i64 origin, Change change) {
    i64 owns = 1LL << OWNED_BITS[level];
    i64 margin = domain->kind == MINI_SST_TABLE ? 2 * owns : 0;
    i64 low = (i64)max(origin, change.start - (i64)min(margin, change.start - change.low));
    i64 high = (i64)min(origin + owns * ENTRY_COUNTS[level], min(change.end + margin, change.high));
    for (i64 base = low & -owns; base < high; base += owns) {
        bool is_neighbour = change.end <= base || base + owns <= change.start;
        if (is_neighbour && is_forbidden(domain, base, base + owns))
            continue;
        u64 slot = table + 4 * ((base - origin) >> OWNED_BITS[level]);
        u32 old = read_entry(domain->memory, slot, 4, UPDATE_REFS);
        bool was_table = level < LEAF && points_to_table(old, level);
        i64 new = is_neighbour && was_table ? NEEDS_LOWER_TABLE : encode_entry(domain, level, base);
        if (new == NEEDS_LOWER_TABLE && was_table) {
            update_level(domain, target_of(old), level + 1, base, change);
            continue;
        }
        release_entry(domain, old, level);
        if (new == NEEDS_LOWER_TABLE && level < LEAF)
            new = lower_table(domain, level, base);
        if (new != old)
            write_entry(domain->memory, slot, 4, new);
    }
}

void multilevel_update(Permissions *domain, Change change) {
    update_level(domain, domain->root, 0, 0, change);
}
