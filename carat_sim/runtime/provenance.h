#pragma once
#include "runtime/objects.h"

typedef struct Pins {
    bool is_exact;    /* or else the paper's tracking, which pins nothing */
    u64 total;        /* ever */
    RangeMap ignored; /* in order, the identities that the paper's tracking did not pin */

    /* For kernel/process/relatives.py, once a fork has copied blocks: */
    Identity last_inherited;
    bool watches_sharing;
    void (*on_pin)(Identity identity);
    void (*on_sharing)(u64 slot, Identity identity);
} Pins;

void observe_because(Cpu *cpu, Identity identity, const char *reason);
void observe(Cpu *cpu, Identity identity);
void observe_split(Cpu *cpu, Identity identity);
bool are_apart(Cpu *cpu, Identity first, Identity second);
Identity observe_bits(Cpu *cpu, Identity identity, u64 mask);
Identity identity_of_sum(Cpu *cpu, Identity first, Identity second);
Identity identity_of_difference(Cpu *cpu, Identity first, Identity second);
bool stay_equal(Cpu *cpu, Identity first, Identity second);
i64 order(Cpu *cpu, u64 a, Identity first, u64 b, Identity second, u64 how);
Identity identity_as_pointer(Cpu *cpu, u64 bits, Identity identity);
