#pragma once
#include "kernel/memory/space.h"

/* Some bytes that lie together on the host. */
typedef struct {
    const u8 *bytes;
    u64 length;
} HostBytes;

Piece user_probe(Cpu *cpu, u64 address, u64 size, Access access);
void user_read(Cpu *cpu, u64 address, u64 size, Buffer *bytes);
void user_load(Cpu *cpu, u64 address, void *target, u64 size);
void user_write(Cpu *cpu, u64 address, const u8 *bytes, u64 size);
void user_write_int(Cpu *cpu, u64 address, u64 bits, u64 size);
void user_write_pointer(Cpu *cpu, u64 address, u64 bits, Identity identity, bool is_tracked);
void user_fill(Cpu *cpu, u64 address, u8 byte, u64 size, bool is_guarded);
void user_copy(Cpu *cpu, u64 target, u64 source, u64 size, bool is_guarded);
void user_take_over(Cpu *cpu, u64 target, u64 source, u64 size);
bool user_may_look(Cpu *cpu, u64 address, u64 limit);
HostBytes user_look(Cpu *cpu, u64 address);
u64 user_span(Cpu *cpu, u64 address, u8 stop, u64 limit);
