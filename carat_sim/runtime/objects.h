/* Objects: what a pointer may reach, for a back end that holds each pointer to its own.
 *
 * An object is an allocation, or a local variable. A local lies in its stack's allocation, so its
 * pointers have that identity, with a tag above it:      | tag 31 | NEGATED 1 | allocation 32 | */
#pragma once
#include "runtime/allocations.h"

typedef struct {
    u64 start, end;
    bool is_live;
} Object;

typedef struct {
    u32 tag;
    u32 earlier; /* the tag of its context's previous local */
    u32 routine, pc;
    u32 stack;
    u64 depth;    /* in its stack */
    u64 from_end; /* of its stack, which grows at the other end */
    u64 size;
    bool is_live;
    bool is_compared; /* its address, with that of another object in its stack */
} Local;

/* A table by the low bits of a tag. A dead local stays until its place is needed, for reports. */
typedef struct Locals {
    Local *records;
    u64 capacity;
    u64 live, total;
    u32 last_tag;
} Locals;

HOT static inline Local *local_of(Cpu *cpu, Identity identity) {
    u32 tag = identity >> TAG_SHIFT;
    Local *local = &cpu->locals->records[tag & (cpu->locals->capacity - 1)];
    return local->tag == tag ? local : NULL;
}

/* A pointer of unknown origin may reach anything. So may one into a mapping, whose pages come and
 * go one by one. The regions still hold for both. */
HOT static inline Object object_of(Cpu *cpu, Identity identity) {
    const Allocation *allocation = allocation_of(cpu->table, identity);
    if (!identity || (allocation && allocation->is_mapping))
        return (Object){0, INT64_MAX, true};
    if (!allocation)
        return (Object){0};
    u64 end = allocation->address + allocation->size;
    if (!(identity >> TAG_SHIFT) || allocation->has_holders)
        return (Object){allocation->address, end, !allocation->is_freed};
    const Local *local = local_of(cpu, identity);
    if (!local)
        return (Object){0};
    u64 start = end - local->from_end;
    return (Object){start, start + local->size, local->is_live && !allocation->is_freed};
}

/* The identity that a pointer has where locals are not told apart. */
static inline Identity untagged(Identity identity) {
    return identity & ((1ULL << TAG_SHIFT) - 1);
}

void local_compared(Cpu *cpu, Identity identity);
void locals_end(Cpu *cpu, Context *context, i64 depth);
