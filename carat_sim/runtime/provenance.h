#pragma once
#include "runtime/objects.h"

typedef struct Pins {
    bool is_exact;    /* or else the paper's tracking, which pins nothing */
    u64 total;        /* ever */
    RangeMap ignored; /* in order, the identities that the paper's tracking did not pin */
} Pins;

void observe_because(Cpu *cpu, Identity identity, const char *reason);
void observe(Cpu *cpu, Identity identity);
void observe_split(Cpu *cpu, Identity identity);
bool are_apart(Cpu *cpu, Identity first, Identity second);
