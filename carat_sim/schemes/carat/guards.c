/* CARAT's guards (sections 3 and 4.2): software checks against a sorted list of regions.
 *
 * backend.py says what each form of guard costs. A search costs the depth of the list, however we
 * really find the answer. */
#include "schemes/carat/guards.h"
#include "hardware/data_cache.h"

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
        if (!cpu->bus->stops && ranges_greatest(regions, start, end) > permission) {
            carat->world_stops++;
            cpu->bus->interrupts += bus_other_busy_cores(cpu);
        }
        ranges_set(regions, start, end, permission);
    }
    carat->count += regions->count;
    carat->peak = max(carat->peak, carat->count);
    carat_count_steps(cpu);
    if (carat->form != SEARCH)
        forget_bounds(carat);
    carat_forget_range(cpu, start, end);
}

void carat_switch(Cpu *cpu, u32 domain, bool accelerator) {
    Carat *carat = cpu->scheme;
    carat->regions = ranges_numbered(cpu->state, &carat->lists, domain);
    carat_forget_hints(cpu);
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
        caches_touch_table(cpu->bus->caches, REGION_BYTES * middle, sizeof(u64));
        if (middle <= place)
            low = middle;
        else
            high = middle;
    }
}

/* `region` is the one that the address is in, or NULL. */
Answer carat_check_region(Cpu *cpu, const Range *region, Access access) {
    Carat *carat = cpu->scheme;
    if (!region)
        return refuse("it is in none of the regions");
    if (region->value < access)
        return refuse("its region is read-only");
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

Answer carat_check(Cpu *cpu, u64 address, u64 size, Access access, i64 guard) {
    Carat *carat = cpu->scheme;
    return carat_check_region(cpu, ranges_at(carat->regions, address), access);
}
