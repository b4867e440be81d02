#pragma once
#include "hardware/bus.h"

typedef struct {
    Numbered lists; /* a RangeMap for each domain */
    RangeMap *regions;
    u64 checks;
} Bounds;

Answer bounds_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg);
