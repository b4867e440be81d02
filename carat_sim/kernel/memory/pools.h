#pragma once
#include "kernel/memory/space.h"

/* An unowned word follows each block, so that running off its end reaches no other. */
enum { GAP = 8 };

Allocation *pool_allocate(Cpu *cpu, Pool *pool, u64 size, u64 align, bool zero, bool is_roomy);
void pool_free(Cpu *cpu, Allocation *allocation);
bool pool_resize(Cpu *cpu, Allocation *allocation, u64 size);
