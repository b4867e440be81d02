#pragma once
#include "hardware/caches.h"
#include "machine/state.h"
#include "schemes/mondrian/entries.h"

/* A ternary tag stands for a naturally aligned block: the bits that its mask lacks are "don't
 * care". A key is an address with its domain above it. Each array is by slot. */
typedef struct {
    u64 *tags, *masks; /* an empty slot's mask is 0, and its tag is not */
    SegmentList *entries;
    u32 *order; /* every slot: first those in use, from the oldest */
    u32 count, capacity;
    Policy policy;
    Twister *random;
} Plb;

bool plb_matches(const Plb *plb, u64 slot, u32 domain, i64 address);
SegmentList *plb_hit(Plb *plb, u64 slot);
SegmentList *plb_find(Plb *plb, u32 domain, i64 address);
SegmentList *plb_fill(Plb *plb, u32 domain, i64 address, const SegmentList *entry);
void plb_flush(Plb *plb, u32 domain, i64 start, i64 end);
