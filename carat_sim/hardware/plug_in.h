/* The fast path of a plug-in that has only a `check`: that check itself, inlined into native code.
 * backend_in_c.py defines NAMED, which gives the plug-in's name for a function. */
#pragma once
#include "hardware/bus.h"

#ifdef NAMED
FLAT u64 NAMED(shortcut)(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    if (address >= SWAPPED)
        return NOWHERE;
    Answer answer = NAMED(check)(cpu, address, size, access, reg);
    bool has_all = answer.start <= address && address + size <= answer.end;
    if (__builtin_expect(!answer.refusal && has_all, true))
        return address + answer.shift;
    cpu->bus->last_answer = answer; /* it has been counted, so it must not be asked for again */
    cpu->bus->has_answered = true;
    return NOWHERE;
}

Answer NAMED(quick_check)(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    if (!cpu->bus->has_answered)
        return NAMED(check)(cpu, address, size, access, reg);
    cpu->bus->has_answered = false;
    return cpu->bus->last_answer;
}
#endif
