/* The answers that a back end written in Python has let the machine repeat. */
#include "hardware/bus.h"

enum { REPEATS = 1024 };

typedef struct {
    u64 start, end, shift;
    u64 epoch; /* it holds only in this one */
    i64 reg;
    u64 uses;
} Repeat;

typedef struct Repeats {
    Repeat kept[REPEATS];
    Answer answer;
    void (*ask)(u64 index, u64 address, u64 size, Access access, i64 reg); /* sets `answer` */
} Repeats;

/* Loads have the even places, and stores the odd ones. */
static inline u64 repeat_index(u64 address, Access access, i64 reg) {
    return (2 * (address / PAGE + 37 * reg) + (access == WRITE)) % REPEATS;
}

SHORTCUT u64 repeats_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    Repeat *repeat = &cpu->bus->repeats->kept[repeat_index(address, access, reg)];
    bool holds = repeat->epoch == cpu->epoch && repeat->reg == reg;
    if (!holds || !covers(repeat->start, repeat->end, address, size))
        return NOWHERE;
    repeat->uses++;
    return address + repeat->shift;
}

Answer repeats_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    Repeats *repeats = cpu->bus->repeats;
    u64 index = repeat_index(address, access, reg);
    Repeat *repeat = &repeats->kept[index];
    if (repeats_shortcut(cpu, address, 1, access, reg) != NOWHERE)
        return (Answer){repeat->start, repeat->end, repeat->shift};
    repeats->answer = (Answer){0};
    repeats->ask(index, address, size, access, reg);
    return repeats->answer;
}
