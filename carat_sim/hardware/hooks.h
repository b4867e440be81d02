#pragma once
#include "hardware/bus.h"
#include "machine/spans.h"

void hook_guard_stack(Cpu *cpu, u64 depth, u64 size);
void hook_recheck(Cpu *cpu, u64 verdict, u64 address, u64 size, Access access, i64 guard);
void hook_recheck_stack(Cpu *cpu, u64 verdict, u64 depth, u64 size);
u64 hook_once(Cpu *cpu, u64 verdict, u64 address, u64 size, Access access, i64 guard);
u64 hook_early(Cpu *cpu, u64 address, i64 low, i64 high, Access access, i64 guard);
u64 hook_early_span(Cpu *cpu, const Span *span, i64 low, i64 high, Access access, i64 guard);
