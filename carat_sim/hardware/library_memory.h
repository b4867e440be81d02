/* The shared library's own memory: its variables, its streams and its stacks.
 *
 * Each process has one piece of Memory for these, at the same addresses. It never moves and is in
 * no back end's tables, so that what a program prints shifts nothing that an experiment counts.
 * Only the library's own frames can reach it. */
#pragma once
#include "hardware/bus.h"

static inline bool is_library_address(const Cpu *cpu, u64 address) {
    return address >= LIBRARY_START && is_in_library(cpu->context);
}

static inline u64 library_place(Cpu *cpu, u64 address, u64 size, Access access) {
    const LibraryMemory *memory = cpu->context->library_memory;
    u64 offset = address - LIBRARY_START;
    if (offset <= memory->size && size <= memory->size - offset)
        return memory->at + offset;
    bus_deny(cpu, address, size, access, "it is outside the library's memory");
    return 0;
}

bool library_range_covers(const Cpu *cpu, u64 address, u64 size, Access access);
u64 library_range_extend(Cpu *cpu, u64 address, u64 size, Access access);
void library_range_begin(Cpu *cpu, u64 address, u64 size, Access access);
