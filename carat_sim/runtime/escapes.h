#pragma once
#include "runtime/provenance.h"

/* In the shadow: some pointer in this word is in the list of irregular ones. */
#define IRREGULAR UINT32_MAX

enum { WHOLE = 0xFF };

/* A slot of memory that holds a pointer. Slots are named by their offset in Memory. */
typedef struct {
    u64 slot;
    Value pointer;
    u8 bytes;        /* a bit for each of its bytes that has not been overwritten since */
    bool is_tracked; /* the paper's tracking knows of it */
} Escape;

typedef struct EscapeMap {
    Range *irregular;
    u64 count, peak;
} EscapeMap;

Escape escape_at(Cpu *cpu, u64 slot);
void escapes_clobber(Cpu *cpu, u64 start, u64 size);
void escapes_expose(Cpu *cpu, u64 start, u64 size);
void escapes_observe_cut(Cpu *cpu, u64 start, u64 size);
void escapes_hold(Cpu *cpu, u64 start, u64 size, u64 offset, Buffer *held);
void escapes_carry(Cpu *cpu, u64 slot, Escape escape);
void escapes_copy(Cpu *cpu, u64 target, u64 source, u64 size);
void escapes_patch(Cpu *cpu, u64 slot, u64 delta);
void escapes_index(Cpu *cpu);
u64 peek_bits(Cpu *cpu, u64 at, u64 size);
u64 read_bits(Cpu *cpu, u64 at, u64 size);
Identity read_identity(Cpu *cpu, u64 slot);
void write_bits(Cpu *cpu, u64 at, u64 size, u64 bits);
void write_word(Cpu *cpu, u64 slot, u64 bits, Identity identity, bool is_tracked);

/* Of quick_escapes.c: */
bool quick_clobber(Cpu *cpu, u64 start, u64 size);
bool quick_copy(Cpu *cpu, u64 target, u64 source, u64 size);
void escapes_list(Cpu *cpu, u64 start, u64 size, u64 most, Buffer *slots);
