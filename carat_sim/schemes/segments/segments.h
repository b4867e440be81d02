#pragma once
#include "hardware/bus.h"

enum { SEGMENT_HINTS = 256 };

/* A descriptor is a Range of addresses, whose value is | base less first address | permission 2 |.
 * A segment has one, unless the program has given some part of it another permission. */
typedef struct {
    Numbered tables;     /* of descriptors: a RangeMap for each domain */
    RangeMap *registers; /* the running domain's */
    u32 offset_bits;
    u64 count, peak; /* of descriptors, in all domains */
    u64 checks, loads, updates;

    /* Only for fast_path.c: */
    Range *hints[SEGMENT_HINTS]; /* by segment: the descriptor that was used last */
    Range nothing;
} Segmentation;

static inline Access permission_in(const Range *descriptor) {
    return descriptor->value & 3;
}

static inline i64 shift_in(const Range *descriptor) {
    return (i64)descriptor->value >> 2;
}

Answer segments_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg);
void segments_forget_hints(Cpu *cpu); /* of fast_path.c */
