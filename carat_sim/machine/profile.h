/* What a profile counts. Each instruction of each function has a row in a ledger. */
#pragma once
#include "machine/cpu.h"

/* A counter of some mechanism's. What it gains is charged to the instruction that is running. */
typedef struct {
    const u64 *counter;
    u64 charged;
} Meter;

/* A function that has been called through a pointer. */
typedef struct Callee {
    u64 routine, calls;
    struct Callee *next;
} Callee;

/* What it has gained of each meter follows it. */
typedef struct {
    u64 executions;
    Callee *callees;
} Row;

typedef struct Profile {
    Meter *meters;
    u64 meter_count;
    Row *last; /* that was charged */
} Profile;

void profile_charge(Cpu *cpu, Row *row);
