/* Optimised code calls `slow_NAME` in place of a mechanism NAME, where it expects not to need it.
 * These leave the host's registers as they were, so the fast path is free to use them all. */
#include "hardware/accesses.h"
#include "hardware/data_cache.h"
#include "hardware/hooks.h"
#include "runtime/provenance.h"

KEEPS_REGISTERS u64 slow_access_load(Cpu *cpu, u64 at, u64 address, u64 size, i64 reg) {
    return access_load(cpu, at, address, size, reg);
}

KEEPS_REGISTERS u64 slow_access_load_word(Cpu *cpu, u64 at, u64 address, i64 reg) {
    return access_load_word(cpu, at, address, reg);
}

KEEPS_REGISTERS void slow_access_store(Cpu *cpu, u64 at, u64 address, u64 size, i64 reg, u64 bits) {
    access_store(cpu, at, address, size, reg, bits);
}

KEEPS_REGISTERS void slow_access_store_word(Cpu *cpu, u64 at, u64 address, i64 reg, u64 bits,
                                            Identity identity, bool is_tracked) {
    access_store_word(cpu, at, address, reg, bits, identity, is_tracked);
}

KEEPS_REGISTERS void slow_caches_touch(DataCaches *caches, u64 at, u64 size, Access access) {
    caches_touch(caches, at, size, access);
}

KEEPS_REGISTERS void slow_bus_guard(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    bus_guard(cpu, address, size, access, reg);
}

KEEPS_REGISTERS void slow_bus_check_object(Cpu *cpu, Identity identity, u64 address, u64 size,
                                           Access access) {
    bus_check_object(cpu, identity, address, size, access);
}

KEEPS_REGISTERS void slow_hook_guard_stack(Cpu *cpu, u64 depth, u64 size) {
    hook_guard_stack(cpu, depth, size);
}

KEEPS_REGISTERS void slow_hook_recheck(Cpu *cpu, u64 verdict, u64 address, u64 size, Access access,
                                       i64 guard) {
    hook_recheck(cpu, verdict, address, size, access, guard);
}

KEEPS_REGISTERS void slow_hook_recheck_stack(Cpu *cpu, u64 verdict, u64 depth, u64 size) {
    hook_recheck_stack(cpu, verdict, depth, size);
}

KEEPS_REGISTERS u64 slow_hook_once(Cpu *cpu, u64 verdict, u64 address, u64 size, Access access,
                                   i64 guard) {
    return hook_once(cpu, verdict, address, size, access, guard);
}

KEEPS_REGISTERS u64 slow_hook_early(Cpu *cpu, u64 address, i64 low, i64 high, Access access,
                                    i64 guard) {
    return hook_early(cpu, address, low, high, access, guard);
}

KEEPS_REGISTERS u64 slow_hook_early_span(Cpu *cpu, const Span *span, i64 low, i64 high,
                                         Access access, i64 guard) {
    return hook_early_span(cpu, span, low, high, access, guard);
}

KEEPS_REGISTERS void slow_observe(Cpu *cpu, Identity identity) {
    observe(cpu, identity);
}

KEEPS_REGISTERS Identity slow_observe_bits(Cpu *cpu, Identity identity, u64 mask) {
    return observe_bits(cpu, identity, mask);
}

KEEPS_REGISTERS Identity slow_identity_of_sum(Cpu *cpu, Identity first, Identity second) {
    return identity_of_sum(cpu, first, second);
}

KEEPS_REGISTERS Identity slow_identity_of_difference(Cpu *cpu, Identity first, Identity second) {
    return identity_of_difference(cpu, first, second);
}

KEEPS_REGISTERS bool slow_stay_equal(Cpu *cpu, Identity first, Identity second) {
    return stay_equal(cpu, first, second);
}

KEEPS_REGISTERS i64 slow_order(Cpu *cpu, u64 a, Identity first, u64 b, Identity second, u64 how) {
    return order(cpu, a, first, b, second, how);
}

KEEPS_REGISTERS Identity slow_identity_as_pointer(Cpu *cpu, u64 bits, Identity identity) {
    return identity_as_pointer(cpu, bits, identity);
}
