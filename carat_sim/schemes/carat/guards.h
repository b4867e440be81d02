#pragma once
#include "hardware/bus.h"

typedef enum { SEARCH, IF_TREE, MPX } GuardForm;

enum { GUARD_HINTS = 1024, ADDRESS_HINTS = 1 << 18, BOUNDS_REGISTERS = 4, PREDICTIONS = 61 };
enum { REGION_BYTES = 24 }; /* start, end and permission */

typedef struct {
    GuardForm form;
    bool is_single; /* one region covers all that a process has ever been given */
    Numbered lists; /* a RangeMap for each domain */
    RangeMap *regions;
    Run bounds[BOUNDS_REGISTERS]; /* the most recently used first */
    u64 predictions[PREDICTIONS]; /* by the end of a region: that of the one that came next */
    u64 count, peak;              /* of regions, in all domains */
    u64 depth;
    Run extent;                /* of the regions, once a search has needed it */
    u64 guards_counted, steps; /* the sum of the depth, over those guards */
    u64 world_stops;
    u64 mispredictions, bounds_loads, bounds_probes;

    /* Only for fast_path.c: */
    Range nothing;
    u64 hint_mask;             /* 0 where only the last region is free to use again */
    Range *hints[GUARD_HINTS]; /* by guard */
    Range **hints_by_address;  /* if regions are many */
    Run known; /* the numbers of the pages that may have a permission in `cpu->allowed` */
    void (*probe_list)(Cpu *cpu, const Range *region); /* a shortcut can call nothing by name */
} Carat;

Answer carat_check_region(Cpu *cpu, const Range *region, Access access);

/* Of fast_path.c: */
void carat_forget_range(Cpu *cpu, u64 start, u64 end);
void carat_forget_hints(Cpu *cpu);
