#pragma once
#include "protection/bus.h"
#include "protection/mondrian/plb.h"
#include "protection/mondrian/supervisor.h"

typedef struct {
    Segment *sidecars; /* and after them one that is always empty */
    u64 sidecar_count;
    Segment *quick; /* for the shortcut: the sidecars, if a mask can pick one */
    u64 quick_mask;
    u64 checks, plb_lookups, plb_misses, seamed;
    Plb plb;
    Permissions model;
    Numbered domains;
    u32 domain;
} Mondrian;

const Segment *mondrian_segment_at(Cpu *cpu, u64 address, i64 reg);
Answer mondrian_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg);
void mondrian_catch_up(Cpu *cpu); /* of fast_path.c */
