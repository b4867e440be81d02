#pragma once
#include "kernel/memory/pools.h"

bool holds(Cpu *cpu, u32 process, const Allocation *allocation);
void holder_leave(Cpu *cpu, u32 process, Allocation *allocation);
