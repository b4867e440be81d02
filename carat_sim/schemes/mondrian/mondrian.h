#pragma once
#include "hardware/bus.h"
#include "schemes/mondrian/plb.h"
#include "schemes/mondrian/supervisor.h"

enum { PLB_HINTS = 1 << 13 };

/* What each core has to itself. */
typedef struct {
    Plb plb;
    Segment *sidecars; /* and after them one that is always empty */
    u32 domain;        /* that they were loaded for */
} MondrianCore;

typedef struct {
    MondrianCore *cores;
    Segment *sidecars; /* the running core's */
    u64 sidecar_count;
    Segment *quick; /* for the shortcut: the sidecars, if a mask can pick one */
    u64 quick_mask;
    u64 checks, plb_lookups, plb_misses, seamed;
    u64 plb_flushes; /* by other cores */
    Plb *plb;
    Permissions model;
    Numbered domains;
    u32 domain;
    u32 hints[PLB_HINTS]; /* only for fast_path.c. By page: the PLB's slot that had it last */
} Mondrian;

const SegmentList *mondrian_entry_at(Cpu *cpu, i64 address);
const Segment *mondrian_reload(Mondrian *mondrian, Segment *sidecar, const SegmentList *entry,
                               i64 address);
Answer mondrian_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg);
void mondrian_catch_up(Cpu *cpu); /* of fast_path.c */
