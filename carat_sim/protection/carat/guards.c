/* CARAT's guards (sections 3 and 4.2): software checks against a sorted list of regions.
 *
 * backend.py says what each form of guard costs. Hints only find a region sooner: they decide no
 * count, since a search costs the depth of the list however we really find the answer. */
#include "protection/bus.h"

typedef enum { SEARCH, IF_TREE, MPX } GuardForm;

enum { GUARD_HINTS = 1024, ADDRESS_HINTS = 1 << 18, BOUNDS_REGISTERS = 4 };

typedef struct {
    GuardForm form;
    Numbered lists; /* a RangeMap for each domain */
    RangeMap *regions;
    Range nothing;
    u64 hint_mask;                /* 0 where only the last region is free to use again */
    Range *hints[GUARD_HINTS];    /* by guard */
    Range **hints_by_address;     /* if regions are many */
    Run bounds[BOUNDS_REGISTERS]; /* the most recently used first */
    u64 count, peak;              /* of regions, in all domains */
    u64 depth;
    u64 guards_counted, steps; /* the sum of the depth, over those guards */
    u64 mispredictions, bounds_loads, bounds_probes;
} Carat;

/* Every guard between two changes of depth costs the same, so they are counted together. */
void carat_count_steps(Cpu *cpu) {
    Carat *carat = cpu->scheme;
    u64 guards = cpu_counts(cpu).guards;
    carat->steps += (guards - carat->guards_counted) * carat->depth;
    carat->guards_counted = guards;
    carat->depth = bit_length(carat->regions->count);
}

RangeMap *carat_regions(Cpu *cpu, u32 domain) {
    Carat *carat = cpu->scheme;
    RangeMap *regions = state_nth(cpu->state, &carat->lists, domain, sizeof *regions);
    regions->state = cpu->state;
    return regions;
}

/* Bounds registers and a branch predictor do not survive a change to the list. */
static void forget_bounds(Carat *carat) {
    memset(carat->bounds, 0, sizeof carat->bounds);
    carat->hints[0] = &carat->nothing;
}

void carat_permit(Cpu *cpu, u32 domain, u64 start, u64 end, Access permission, i64 shift) {
    Carat *carat = cpu->scheme;
    RangeMap *regions = carat_regions(cpu, domain);
    carat->count -= regions->count;
    ranges_set(regions, start, end, permission);
    carat->count += regions->count;
    carat->peak = max(carat->peak, carat->count);
    carat_count_steps(cpu);
    if (carat->form != SEARCH)
        forget_bounds(carat);
}

void carat_switch(Cpu *cpu, u32 domain, bool accelerator) {
    Carat *carat = cpu->scheme;
    carat->regions = carat_regions(cpu, domain);
    for (u64 i = 0; i < GUARD_HINTS; i++)
        carat->hints[i] = &carat->nothing;
    forget_bounds(carat);
    carat_count_steps(cpu);
}

/* Whether a region is among the last `kept` that were used. It is then the very last. */
static bool was_used_lately(Carat *carat, const Range *region, u32 kept) {
    u32 place = 0;
    while (place < kept - 1 && carat->bounds[place].end != region->end)
        place++;
    bool was_there = carat->bounds[place].end == region->end;
    memmove(carat->bounds + 1, carat->bounds, place * sizeof(Run));
    carat->bounds[0] = (Run){region->start, region->end};
    return was_there;
}

static Range *find_region(Cpu *cpu, Carat *carat, u64 address, Range **hint) {
    if (covers((*hint)->start, (*hint)->end, address, 1))
        return *hint;
    if (!carat->hints_by_address || cpu->bus->domain != 1)
        return ranges_at(carat->regions, address);
    Range **second = &carat->hints_by_address[address / (2ULL * GRAIN) % ADDRESS_HINTS];
    return ranges_hinted(carat->regions, second, address);
}

Answer carat_check(Cpu *cpu, u64 address, u64 size, Access access, i64 guard) {
    Carat *carat = cpu->scheme;
    Range **hint = &carat->hints[guard & carat->hint_mask];
    Range *region = find_region(cpu, carat, address, hint);
    if (!region)
        return refuse("it is in none of the regions");
    if (region->value < access)
        return refuse("its region is read-only");
    *hint = region;
    if (carat->form == IF_TREE && !was_used_lately(carat, region, 1))
        carat->mispredictions += carat->depth > 1;
    if (carat->form == MPX && !was_used_lately(carat, region, BOUNDS_REGISTERS)) {
        carat->bounds_loads++;
        carat->bounds_probes += carat->depth;
    }
    return (Answer){region->start, region->end};
}

SHORTCUT u64 carat_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 guard) {
    Carat *carat = cpu->scheme;
    const Range *region = carat->hints[guard & carat->hint_mask];
    bool permits = access == READ || region->value == WRITE;
    return covers(region->start, region->end, address, size) && permits ? address : NOWHERE;
}
