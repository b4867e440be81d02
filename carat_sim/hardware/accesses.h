#pragma once
#include "hardware/bus.h"

u64 access_load(Cpu *cpu, u64 at, u64 address, u64 size, i64 reg);
u64 access_load_word(Cpu *cpu, u64 at, u64 address, i64 reg);
void access_store(Cpu *cpu, u64 at, u64 address, u64 size, i64 reg, u64 bits);
void access_store_word(Cpu *cpu, u64 at, u64 address, i64 reg, u64 bits, Identity identity,
                       bool is_tracked);
