/* The protection lookaside buffer (section 3.5): table entries, under ternary tags. */
#include "schemes/mondrian/plb.h"

void plb_init(Plb *plb, State *state, u32 capacity) {
    plb->capacity = capacity;
    capacity = max(capacity, 1); /* one that is left out still has room for what a miss found */
    plb->tags = state_take(state, capacity * sizeof(u64));
    plb->masks = state_take(state, capacity * sizeof(u64));
    plb->entries = state_take(state, capacity * sizeof(SegmentList));
    plb->order = state_take(state, capacity * sizeof(u32));
    for (u32 slot = 0; slot < capacity; slot++) {
        plb->tags[slot] = EVERYTHING;
        plb->order[slot] = slot;
    }
}

static u64 plb_key(u32 domain, i64 address) {
    return (u64)domain << 40 | address;
}

/* The size of the largest block around an address that is within [low, high). */
i64 widest_tag(i64 address, i64 low, i64 high) {
    i64 size = (i64)(1ULL << bit_length(high - low)) / 2;
    while ((address & -size) < low || (address & -size) + size > high)
        size /= 2;
    return size;
}

static void move_in_order(Plb *plb, u32 place, u32 later_place) {
    u32 slot = plb->order[place];
    memmove(plb->order + place, plb->order + place + 1, (later_place - place) * sizeof slot);
    plb->order[later_place] = slot;
}

static void plb_drop(Plb *plb, u32 place) {
    plb->tags[plb->order[place]] = EVERYTHING;
    plb->masks[plb->order[place]] = 0;
    move_in_order(plb, place, --plb->count);
}

HOT bool plb_matches(const Plb *plb, u64 slot, u32 domain, i64 address) {
    return (plb_key(domain, address) & plb->masks[slot]) == plb->tags[slot];
}

/* A look-up has found its entry in a slot. */
HOT SegmentList *plb_hit(Plb *plb, u64 slot) {
    for (u32 place = 0; plb->policy == LRU && place + 1 < plb->count; place++) {
        if (plb->order[place] == slot)
            move_in_order(plb, place, plb->count - 1);
    }
    return &plb->entries[slot];
}

/* No two tags overlap, so at most one matches. Like the hardware, this compares them all. */
HOT SegmentList *plb_find(Plb *plb, u32 domain, i64 address) {
    u64 found = 0;
#pragma clang loop vectorize(enable)
    for (u64 slot = 0; slot < plb->capacity; slot++)
        found |= plb_matches(plb, slot, domain, address) ? slot + 1 : 0;
    return found ? plb_hit(plb, found - 1) : NULL;
}

static void drop_inside(Plb *plb, u64 tag, u64 mask) {
    u64 inside = 0;
#pragma clang loop vectorize(enable)
    for (u64 slot = 0; slot < plb->capacity; slot++)
        inside += (plb->tags[slot] & mask) == tag;
    for (u32 place = plb->count; inside && place--;) {
        if ((plb->tags[plb->order[place]] & mask) == tag)
            plb_drop(plb, place);
    }
}

SegmentList *plb_fill(Plb *plb, u32 domain, i64 address, const SegmentList *entry) {
    u64 mask = -widest_tag(address, entry->each[0].start, entry->each[entry->count - 1].end);
    u64 tag = plb_key(domain, address) & mask;
    drop_inside(plb, tag, mask);
    if (plb->count && plb->count == plb->capacity)
        plb_drop(plb, plb->policy == RANDOM ? twister_fraction(plb->random) * plb->capacity : 0);
    u32 slot = plb->order[plb->count];
    if (plb->capacity) {
        plb->count++;
        plb->tags[slot] = tag;
        plb->masks[slot] = mask;
    }
    SegmentList *kept = &plb->entries[slot];
    kept->kind = entry->kind;
    kept->count = entry->count;
    for (u32 i = 0; i < entry->count; i++)
        kept->each[i] = entry->each[i];
    return kept;
}

/* Drop what matches the smallest block around a change, and what describes any of the change. */
void plb_flush(Plb *plb, u32 domain, i64 start, i64 end) {
    u64 size = 1ULL << bit_length(start ^ (end - 1));
    for (u32 place = plb->count; place--;) {
        u64 tag = plb->tags[plb->order[place]];
        const SegmentList *entry = &plb->entries[plb->order[place]];
        bool describes = entry->each[0].start < end && start < entry->each[entry->count - 1].end;
        if (tag >> 40 == domain && (describes || (tag ^ plb_key(domain, start)) < size))
            plb_drop(plb, place);
    }
}
