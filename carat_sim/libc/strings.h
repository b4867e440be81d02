#pragma once
#include "libc/library.h"

/* Read an argument's string, of at most `limit` bytes, and return its length. */
static inline u64 read_string(Cpu *cpu, u32 position, u64 limit, Buffer *bytes) {
    u64 length = user_span(cpu, argument(cpu, position), 0, limit);
    read_by(cpu, position, 0, min(length + 1, limit), bytes);
    return length;
}

/* The first argument becomes a pointer to one of its bytes, or else null. */
static inline void give_place(Cpu *cpu, bool is_found, u64 offset) {
    cpu->arguments[0].bits += offset;
    if (!is_found)
        give(cpu, 0);
}
