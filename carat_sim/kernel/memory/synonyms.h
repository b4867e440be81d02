#pragma once
#include "hardware/bus.h"

Value synonym_meaning(Cpu *cpu, u32 process, Value pointer);
Piece synonym_view(Cpu *cpu, u32 process, u64 address);
