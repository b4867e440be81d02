/* CARAT's guards (sections 3 and 4.2): software checks against a sorted list of regions.
 *
 * backend.py says what each form of guard costs. Hints only find a region sooner: they decide no
 * count, since a search costs the depth of the list however we really find the answer. */
#include "protection/bus.h"
#include "protection/caches.h"

typedef enum { SEARCH, IF_TREE, MPX } GuardForm;

enum { GUARD_HINTS = 1024, ADDRESS_HINTS = 1 << 18, BOUNDS_REGISTERS = 4, PREDICTIONS = 61 };
enum { REGION_BYTES = 24 }; /* start, end and permission */

typedef struct {
    GuardForm form;
    bool is_single; /* one region covers all that a process has ever been given */
    Numbered lists; /* a RangeMap for each domain */
    RangeMap *regions;
    Range nothing;
    u64 hint_mask;                /* 0 where only the last region is free to use again */
    Range *hints[GUARD_HINTS];    /* by guard */
    Range **hints_by_address;     /* if regions are many */
    Run bounds[BOUNDS_REGISTERS]; /* the most recently used first */
    u64 predictions[PREDICTIONS]; /* by the end of a region: that of the one that came next */
    u64 count, peak;              /* of regions, in all domains */
    u64 depth;
    Run extent;                /* of the regions, once a search has needed it */
    u64 guards_counted, steps; /* the sum of the depth, over those guards */
    void (*probe_list)(Cpu *cpu, const Range *region); /* a shortcut can call nothing by name */
    u64 world_stops;
    u64 mispredictions, bounds_loads, bounds_probes;
} Carat;

/* Every guard between two changes of depth costs the same, so they are counted together. */
void carat_count_steps(Cpu *cpu) {
    Carat *carat = cpu->scheme;
    u64 guards = cpu_counts(cpu).guards;
    carat->steps += (guards - carat->guards_counted) * carat->depth;
    carat->guards_counted = guards;
    carat->depth = bit_length(carat->regions->count);
    carat->extent = (Run){0};
}

/* Bounds registers and a branch predictor do not survive a change to the list. */
static void forget_bounds(Carat *carat) {
    memset(carat->bounds, 0, sizeof carat->bounds);
    memset(carat->predictions, 0, sizeof carat->predictions);
    carat->hints[0] = &carat->nothing;
}

/* From the start of the first region to the end of the last. */
static Run extent_of(RangeMap *regions) {
    return (Run){ranges_around(regions, 0).end, ranges_around(regions, EVERYTHING - 1).start};
}

void carat_permit(Cpu *cpu, u32 domain, u64 start, u64 end, Access permission, i64 shift) {
    Carat *carat = cpu->scheme;
    RangeMap *regions = ranges_numbered(cpu->state, &carat->lists, domain);
    if (carat->is_single && !permission)
        return;
    carat->count -= regions->count;
    if (carat->is_single) {
        Run all = regions->count ? extent_of(regions) : (Run){start, end};
        ranges_set(regions, min(start, all.start), max(end, all.end), WRITE);
    } else {
        /* No thread may be between a guard and its access when a permission goes. */
        if (!cpu->bus->stops && ranges_greatest(regions, start, end) > permission)
            carat->world_stops++;
        ranges_set(regions, start, end, permission);
    }
    carat->count += regions->count;
    carat->peak = max(carat->peak, carat->count);
    carat_count_steps(cpu);
    if (carat->form != SEARCH)
        forget_bounds(carat);
}

void carat_switch(Cpu *cpu, u32 domain, bool accelerator) {
    Carat *carat = cpu->scheme;
    carat->regions = ranges_numbered(cpu->state, &carat->lists, domain);
    for (u64 i = 0; i < GUARD_HINTS; i++)
        carat->hints[i] = &carat->nothing;
    forget_bounds(carat);
    carat_count_steps(cpu);
}

/* Whether a bounds register had a region. It is then the most recently used. */
static bool load_bounds(Carat *carat, const Range *region) {
    u32 place = 0;
    while (place < BOUNDS_REGISTERS - 1 && carat->bounds[place].end != region->end)
        place++;
    bool was_there = carat->bounds[place].end == region->end;
    memmove(carat->bounds + 1, carat->bounds, place * sizeof(Run));
    carat->bounds[0] = (Run){region->start, region->end};
    return was_there;
}

/* The branch predictor expects the last region again, or the one that followed it last time. */
static bool was_predicted(Carat *carat, const Range *region) {
    u64 last = carat->bounds[0].end;
    if (last == region->end)
        return true;
    u64 *prediction = &carat->predictions[last % PREDICTIONS];
    bool was_right = *prediction == region->end;
    *prediction = carat->bounds[0].end = region->end;
    return was_right;
}

static Range *find_region(Cpu *cpu, Carat *carat, u64 address, Range **hint) {
    if (covers((*hint)->start, (*hint)->end, address, 1))
        return *hint;
    if (!carat->hints_by_address || cpu->bus->domain != 1)
        return ranges_at(carat->regions, address);
    Range **second = &carat->hints_by_address[address / (2ULL * GRAIN) % ADDRESS_HINTS];
    return ranges_hinted(carat->regions, second, address);
}

/* Show the data caches the entries that a binary search reads on its way to a region. The list is
 * really a tree, so the region's place in it is estimated from its address. */
void carat_probe_list(Cpu *cpu, const Range *region) {
    Carat *carat = cpu->scheme;
    if (!carat->extent.end)
        carat->extent = extent_of(carat->regions);
    u64 low = 0;
    u64 high = carat->regions->count;
    u64 place =
        (region->start - carat->extent.start) * high / (carat->extent.end - carat->extent.start);
    for (u64 step = 0; step < carat->depth; step++) {
        u64 middle = (low + high) / 2;
        caches_touch(cpu->bus->caches, TABLES_START + REGION_BYTES * middle, sizeof(u64));
        if (middle <= place)
            low = middle;
        else
            high = middle;
    }
}

APART static Answer look_up(Cpu *cpu, Carat *carat, u64 address, Access access, i64 guard) {
    Range **hint = &carat->hints[guard & carat->hint_mask];
    Range *region = find_region(cpu, carat, address, hint);
    if (!region)
        return refuse("it is in none of the regions");
    if (region->value < access)
        return refuse("its region is read-only");
    *hint = region;
    bool searches = carat->form == SEARCH;
    if (carat->form == IF_TREE && !was_predicted(carat, region))
        carat->mispredictions += carat->depth > 1;
    if (carat->form == MPX && !load_bounds(carat, region)) {
        carat->bounds_loads++;
        carat->bounds_probes += carat->depth;
        searches = true;
    }
    if (searches && cpu->bus->caches)
        carat_probe_list(cpu, region);
    return (Answer){region->start, region->end};
}

SHORTCUT u64 carat_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 guard) {
    Carat *carat = cpu->scheme;
    const Range *region = carat->hints[guard & carat->hint_mask];
    bool permits = access == READ || region->value == WRITE;
    return covers(region->start, region->end, address, size) && permits ? address : NOWHERE;
}

Answer carat_check(Cpu *cpu, u64 address, u64 size, Access access, i64 guard) {
    Carat *carat = cpu->scheme;
    if (cpu->bus->caches || carat_shortcut(cpu, address, 1, access, guard) == NOWHERE)
        return look_up(cpu, carat, address, access, guard);
    const Range *region = carat->hints[guard & carat->hint_mask];
    return (Answer){region->start, region->end};
}

/* The same, when the data caches are to see each search. */
SHORTCUT u64 carat_probing_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 guard) {
    Carat *carat = cpu->scheme;
    u64 at = carat_shortcut(cpu, address, size, access, guard);
    if (at != NOWHERE)
        carat->probe_list(cpu, carat->hints[guard & carat->hint_mask]);
    return at;
}
