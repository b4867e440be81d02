/* Pins: what happens when a program treats an address as a number.
 *
 * A program that has seen an address may depend on it in ways that no patch can follow, so its
 * allocation must never move again. Offsets, and differences or orderings within one allocation,
 * come out the same wherever it is, and so pin nothing. Once pinned, an address is a plain number.
 *
 * An identity with NEGATED belongs to a value `n - address`, which moves the opposite way. */
#include "runtime/provenance.h"

/* No allocation is ever at an address above this, even in swap. */
#define HIGHEST_PLACE (SWAPPED + (1ULL << 47))
#define SIGN_BIT (1ULL << 63)

static void note_pin(Cpu *cpu, Allocation *allocation, const char *reason) {
    History *history = history_of(cpu->table, allocation);
    history->pin_reason = reason;
    history->pin_trace = trace_now(cpu, &cpu->table->traces);
}

void observe_because(Cpu *cpu, Identity identity, const char *reason) {
    Allocation *allocation = allocation_of(cpu->table, identity);
    if (!allocation || allocation->is_pinned || has_trapped(cpu))
        return;
    Pins *pins = cpu->pins;
    if (!pins->is_exact) {
        if (!history_of(cpu->table, allocation)->pin_reason) {
            note_pin(cpu, allocation, reason);
            u64 order = pins->ignored.count;
            ranges_put(&pins->ignored, order, order + 1, allocation->identity);
        }
        return;
    }
    if (!allocation->is_freed && (allocation->address >= SWAPPED || allocation->may_grow)) {
        cpu_trap(cpu, (Trap){.kind = UNPINNABLE, .pointer.identity = allocation->identity});
        return;
    }
    note_pin(cpu, allocation, reason);
    allocation->is_pinned = true;
    pins->total++;
    u64 address = allocation->address;
    if (!allocation->is_freed)
        ranges_put(&cpu->table->pinned, address, address + 1, allocation->identity);
    if (cpu->wanted & EVENT_PIN)
        cpu->announce(EVENT_PIN, allocation->identity, 0, 0);
    if (allocation->identity <= pins->last_inherited)
        pins->on_pin(allocation->identity);
}

void observe(Cpu *cpu, Identity identity) {
    observe_because(cpu, identity, "its address was used as a number");
}

void observe_split(Cpu *cpu, Identity identity) {
    observe_because(cpu, identity, "a pointer to it was split in two");
}

/* Whether every move keeps the bits of `mask`. Swap keeps fewer, so it brings the block back. */
static bool are_kept(Cpu *cpu, Identity identity, u64 mask) {
    Allocation *allocation = allocation_of(cpu->table, identity);
    if (!allocation || mask >> allocation->align_bits)
        return false;
    if (mask >= GRAIN && allocation->address >= SWAPPED && !allocation->is_freed)
        cpu_trap(cpu, (Trap){.kind = UNPINNABLE, .pointer.identity = allocation->identity});
    return true;
}

/* Only the bits of `mask` are being looked at. Returns the identity that the value still needs. */
Identity observe_bits(Cpu *cpu, Identity identity, u64 mask) {
    if (are_kept(cpu, identity, mask))
        return identity;
    observe(cpu, identity);
    return 0;
}

/* A pointer is having the bits outside `mask` cleared. */
void observe_masking(Cpu *cpu, Identity identity, u64 mask) {
    if (!are_kept(cpu, identity, ~mask))
        observe_because(cpu, identity, "its address was masked");
}

/* A program that knows how far apart two locals are may reach one from the other. */
static void note_comparison(Cpu *cpu, Identity first, Identity second) {
    if ((first ^ second) >> TAG_SHIFT) {
        local_compared(cpu, first);
        local_compared(cpu, second);
    }
}

Identity identity_of_sum(Cpu *cpu, Identity first, Identity second) {
    if (!first || !second)
        return first | second;
    note_comparison(cpu, first, second);
    if (untagged(first ^ second) != NEGATED) {
        observe_because(cpu, first, "its address was combined with another allocation's");
        observe_because(cpu, second, "its address was combined with another allocation's");
    }
    return 0;
}

Identity identity_of_difference(Cpu *cpu, Identity first, Identity second) {
    return identity_of_sum(cpu, first, second ? second ^ NEGATED : 0);
}

/* Whether two allocations are different ones whose places the program has not compared. */
bool are_apart(Cpu *cpu, Identity first, Identity second) {
    if ((first | second) & NEGATED)
        return false;
    Allocation *one = allocation_of(cpu->table, first);
    Allocation *other = allocation_of(cpu->table, second);
    return one && other && one != other && !(one->is_pinned && other->is_pinned);
}

/* Whether a range test compares the same two allocations in both halves, so that they are apart. */
bool ranges_are_apart(Cpu *cpu, Identity first, Identity second, Identity like_first,
                      Identity like_second) {
    return first == like_first && second == like_second && are_apart(cpu, first, second);
}

static bool is_plain_number(Cpu *cpu, Identity identity) {
    Allocation *allocation = allocation_of(cpu->table, identity);
    return !allocation || allocation->is_pinned;
}

/* Whether equal bits with different identities will stay equal. */
bool stay_equal(Cpu *cpu, Identity first, Identity second) {
    if (untagged(first) == untagged(second))
        return true;
    return !cpu->pins->is_exact || (is_plain_number(cpu, first) && is_plain_number(cpu, second));
}

/* Whether a value is on the same side of a number, wherever its allocation may be. */
static bool is_always_on_one_side(Cpu *cpu, Value value, u64 number, u64 flip) {
    Allocation *allocation = allocation_of(cpu->table, value.identity);
    if (number >= FIRST_ADDRESS && number < SWAPPED)
        return false;
    if (!allocation)
        return true;
    u64 down = allocation->address - FIRST_ADDRESS;
    u64 up = HIGHEST_PLACE - allocation->address;
    bool is_negated = value.identity & NEGATED;
    u64 low = (value.bits - (is_negated ? up : down)) ^ flip;
    u64 high = (value.bits + (is_negated ? down : up)) ^ flip;
    return low <= high && ((number ^ flip) < low || (number ^ flip) > high);
}

static i64 sign_of_difference(u64 a, u64 b) {
    return (a > b) - (a < b);
}

enum { ORDER_SIGNED = 1, ORDER_POINTERS = 2 };

/* Negative, zero or positive, as `a` is below, at or above `b`. */
i64 order(Cpu *cpu, u64 a, Identity first, u64 b, Identity second, u64 how) {
    u64 flip = how & ORDER_SIGNED ? SIGN_BIT : 0;
    if (first && second)
        note_comparison(cpu, first, second);
    if (untagged(first) == untagged(second)) {
        /* Our addresses are small, so a step below zero must not wrap where natively none would. */
        if (first && ((how & ORDER_POINTERS) || !is_plain_number(cpu, first)))
            return sign_of_difference((a - b) ^ SIGN_BIT, SIGN_BIT);
    } else if (!(!second && is_always_on_one_side(cpu, (Value){a, first}, b, flip)) &&
               !(!first && is_always_on_one_side(cpu, (Value){b, second}, a, flip))) {
        observe_because(cpu, first, "its address was ordered against another allocation's");
        observe_because(cpu, second, "its address was ordered against another allocation's");
    }
    return sign_of_difference(a ^ flip, b ^ flip);
}

/* The identity of the pointer that a number is being turned into. */
Identity identity_as_pointer(Cpu *cpu, u64 bits, Identity identity) {
    if (identity & NEGATED) {
        observe(cpu, identity);
        identity = 0;
    }
    if (identity != untagged(identity)) {
        Object local = object_of(cpu, identity);
        if (!local.is_live || bits - local.start < local.end - local.start)
            return identity;
        const Local *record = local_of(cpu, identity);
        if (record && !record->is_compared && !is_plain_number(cpu, identity))
            return identity;
        identity = untagged(identity); /* the arithmetic may have been to reach another */
    }
    if (bits < FIRST_ADDRESS || !is_plain_number(cpu, identity))
        return identity;
    Allocation *pinned = table_pinned_at(cpu->table, bits);
    return pinned ? pinned->identity : identity;
}
