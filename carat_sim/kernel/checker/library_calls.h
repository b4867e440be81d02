#pragma once
#include "runtime/checker.h"

void check_for_library(Cpu *cpu, Identity identity, u64 address, u64 size, Access access,
                       Purpose purpose);
void check_library_copy(Cpu *cpu, Identity target, u64 to, Identity source, u64 from, u64 size);
