/* The ledgers of a profile. Both tiers fill them in, and reports/profile.py reads them. */
#include "machine/profile.h"

u64 profile_row_size(Cpu *cpu) {
    return sizeof(Row) + cpu->profile->meter_count * sizeof(u64);
}

/* The rows of a function that has this many instructions. The accelerator has its own. */
u8 *profile_ledger(Cpu *cpu, u64 routine, u64 instructions) {
    Context *context = cpu->context;
    u8 **ledger = &context->image->ledgers[2 * routine + context->on_accelerator];
    if (!*ledger)
        *ledger = state_take(cpu->state, instructions * profile_row_size(cpu));
    return *ledger;
}

void profile_charge(Cpu *cpu, Row *row) {
    Profile *profile = cpu->profile;
    u64 *gains = (u64 *)(row + 1);
    profile->last = row;
    for (u64 i = 0; i < profile->meter_count; i++) {
        Meter *meter = &profile->meters[i];
        if (*meter->counter != meter->charged) {
            gains[i] += *meter->counter - meter->charged;
            meter->charged = *meter->counter;
        }
    }
}

/* With data caches, the first meter counts their misses. Most accesses add to no meter. */
void profile_charge_miss(Cpu *cpu, Row *row) {
    const Meter *misses = &cpu->profile->meters[0];
    if (*misses->counter != misses->charged)
        profile_charge(cpu, row);
}

void profile_call(Cpu *cpu, Row *row, u64 routine) {
    Callee **link = &row->callees;
    while (*link && (*link)->routine != routine)
        link = &(*link)->next;
    if (!*link) {
        *link = state_take(cpu->state, sizeof(Callee));
        (*link)->routine = routine;
    }
    (*link)->calls++;
}
