/* What `segments` does, as a plug-in that has only a check and no fast path of its own. */
#include "hardware/bus.h"

typedef struct {
    Numbered tables;
    RangeMap *registers;
    Range *last[256]; /* by segment */
    Range nothing;
    u64 checks;
} BaseAndBound;

Answer base_and_bound_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    BaseAndBound *state = cpu->scheme;
    Range **last = &state->last[(address >> 32) % 256];
    state->checks++;
    if (__builtin_expect(!covers((*last)->start, (*last)->end, address, 1), false)) {
        Range *found = ranges_at(state->registers, address);
        if (!found)
            return refuse("it is in no segment");
        *last = found;
    }
    if (((*last)->value & 3) < access)
        return refuse("its segment is read-only");
    return (Answer){(*last)->start, (*last)->end, (i64)(*last)->value >> 2};
}

void base_and_bound_permit(Cpu *cpu, u32 domain, u64 start, u64 end, Access permission, i64 shift) {
    BaseAndBound *state = cpu->scheme;
    RangeMap *table = ranges_numbered(cpu->state, &state->tables, domain);
    ranges_set(table, start, end, permission ? (u64)shift << 2 | permission : 0);
}

void base_and_bound_switch(Cpu *cpu, u32 domain, bool accelerator) {
    BaseAndBound *state = cpu->scheme;
    state->registers = ranges_numbered(cpu->state, &state->tables, domain);
    for (u64 i = 0; i < 256; i++)
        state->last[i] = &state->nothing;
}
