/* What the calls that the passes put into a program do. machine/hooks.py lowers each to these, and
 * both tiers call them.
 *
 * An early guard checks a range ahead of time, and never faults. Its *verdict* is the epoch if all
 * is well, and otherwise 0. A recheck is needed only if that is not the epoch now. */
#include "hardware/hooks.h"

void hook_guard_stack(Cpu *cpu, u64 depth, u64 size) {
    if (depth + size > cpu->context->stack.room)
        cpu_trap(cpu, (Trap){.kind = STACK_FULL, .size = depth + size});
}

void hook_recheck(Cpu *cpu, u64 verdict, u64 address, u64 size, Access access, i64 guard) {
    if (verdict != cpu->epoch) {
        count_late_guard(cpu);
        bus_guard(cpu, address, size, access, guard);
    }
}

void hook_recheck_stack(Cpu *cpu, u64 verdict, u64 depth, u64 size) {
    if (verdict != cpu->epoch) {
        count_late_guard(cpu);
        hook_guard_stack(cpu, depth, size);
    }
}

/* A verdict on one address, which a loop has loaded. The multiplier scatters the epochs, so that
 * no two pairs that a run meets give the same one. */
SHORTCUT u64 seal_shortcut(Cpu *cpu, u64 address) {
    return cpu->epoch * 0x9E3779B97F4A7C15ULL + address;
}

u64 hook_once(Cpu *cpu, u64 verdict, u64 address, u64 size, Access access, i64 guard) {
    if (verdict != seal_shortcut(cpu, address)) {
        count_late_guard(cpu);
        bus_guard(cpu, address, size, access, guard);
    }
    return address < SWAPPED ? seal_shortcut(cpu, address) : 0;
}

SHORTCUT u64 forget_shortcut(Cpu *cpu) {
    return 0;
}

/* For [low, high) from an address. */
u64 hook_early(Cpu *cpu, u64 address, i64 low, i64 high, Access access, i64 guard) {
    u64 start = address + low;
    bus_guard(cpu, start, high - low, access, guard);
    if (cpu->trap.kind == DENIED) {
        cpu->trap.kind = NO_TRAP;
        return 0;
    }
    return start < SWAPPED ? cpu->epoch : 0;
}

/* For [low, high) from each address that a loop may use. */
u64 hook_early_span(Cpu *cpu, const Span *span, i64 low, i64 high, Access access, i64 guard) {
    i64 start;
    i64 end;
    bool wraps = __builtin_add_overflow(span->low, low, &start);
    wraps |= __builtin_add_overflow(span->high, high, &end);
    if (span->low > span->high || wraps || start < 0 || end < start)
        return 0;
    return hook_early(cpu, 0, start, end, access, guard);
}

SHORTCUT u64 early_stack_shortcut(Cpu *cpu, u64 depth, u64 size) {
    u64 epoch = cpu->epoch;
    return depth + size <= cpu->context->stack.room ? epoch : 0;
}

/* An early guard on an edge runs only if its jump goes that way, so no instruction's cost has it.
 */
SHORTCUT void count_guard_shortcut(Cpu *cpu) {
    count_late_guard(cpu);
}

SHORTCUT void move_bounds_shortcut(Cpu *cpu) {
    cpu->pointers_moved++;
}
