#pragma once
#include "machine/cpu.h"
#include "machine/ranges.h"

/* The innermost few frames of a thread. Each position is a routine's number and a pc. */
typedef struct {
    u32 process;
    u32 length;
    u32 positions[][2];
} Trace;

enum { TRACE_HINTS = 256 };

/* Each different trace is kept once, under a number. Number 0 is no trace. */
typedef struct {
    RangeMap by_hash;
    Range *hints[TRACE_HINTS];
    Trace **all;
    u64 capacity;
} Traces;

u32 trace_now(Cpu *cpu, Traces *traces);
