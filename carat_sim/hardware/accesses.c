/* A load or a store, from its address to its bytes. The interpreter takes these steps one by one.
 * Native code does the usual case itself, and calls the last four functions for any other. */
#include "hardware/accesses.h"
#include "hardware/data_cache.h"
#include "hardware/library_memory.h"
#include "hardware/traffic.h"
#include "runtime/escapes.h"

enum { MOST_TRIES = 64 };

/* An access that lies in several places is made on a copy, in the unused memory at address 0. */
RARE static u64 gather(Cpu *cpu, Piece first, u64 address, u64 size, Access access, i64 reg) {
    Bus *bus = cpu->bus;
    BUFFER(pieces);
    for (u32 tries = 1; !has_trapped(cpu); tries++) {
        u64 epoch = cpu->epoch;
        pieces.size = 0;
        bus_pieces(cpu, address + first.length, size - first.length, access, reg, &pieces);
        if (cpu->epoch == epoch || has_trapped(cpu))
            break;
        first =
            bus_consult(cpu, address, first.length, access, reg); /* a fault may have evicted it */
        if (size <= cpu->memory.page) /* with more pages, it may have evicted another too */
            break;
        if (tries == MOST_TRIES)
            cpu_fatal(cpu, "memory", "out of memory: one access needs more pages than stay in it",
                      (Value){address});
    }
    if (has_trapped(cpu))
        return 0;
    bus->split =
        state_fit(cpu->state, bus->split, &bus->split_capacity, sizeof first + pieces.size);
    bus->split[0] = first;
    memcpy(bus->split + 1, pieces.bytes, pieces.size);
    u64 count = 1 + pieces.size / sizeof first;
    escapes_clobber(cpu, 0, size);
    for (u64 i = 0, done = 0; i < count; done += bus->split[i++].length) {
        escapes_copy(cpu, done, bus->split[i].at, bus->split[i].length);
        if (bus->traffic)
            traffic_use(cpu, bus->split[i].at, bus->split[i].length);
    }
    bus->split_count = access == WRITE && !has_trapped(cpu) ? count : 0;
    return 0;
}

/* Finish a store: if it was made on a copy, put each part where it belongs. */
void access_finish(Cpu *cpu) {
    Bus *bus = cpu->bus;
    u64 done = 0;
    for (u64 i = 0; i < bus->split_count; done += bus->split[i++].length)
        escapes_copy(cpu, bus->split[i].at, done, bus->split[i].length);
    escapes_clobber(cpu, 0, done);
    bus->split_count = 0;
}

HOT static inline u64 locate_access(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    if (is_translated(cpu, address)) {
        cpu->bus->split_count = 0;
        Piece first = bus_consult(cpu, address, size, access, reg);
        bool is_split = first.length < size && !has_trapped(cpu);
        return is_split ? gather(cpu, first, address, size, access, reg) : first.at;
    }
    /* A guard has checked it, unless a wrong optimisation has taken the guard away. */
    if (!cpu->bus->uses_guards || !is_physical(cpu, address, size))
        bus_guard(cpu, address, size, access, reg);
    return storage(address);
}

/* Where in Memory an access is to be made. `at` is the back end's answer, if it has given one. */
HOT static inline u64 reach_program(Cpu *cpu, u64 at, u64 address, u64 size, Access access,
                                    i64 reg) {
    if (!is_physical(cpu, at, size))
        at = locate_access(cpu, address, size, access, reg);
    if (cpu->bus->caches && !has_trapped(cpu))
        caches_touch(cpu->bus->caches, at, size, access);
    if (cpu->bus->traffic && !has_trapped(cpu))
        traffic_note(cpu, at, address, size, access, reg);
    return at;
}

/* The shared library's code has no guards, so one is made when it reaches the program's memory. */
APART static u64 reach_for_library(Cpu *cpu, u64 address, u64 size, Access access) {
    if (address >= LIBRARY_START)
        return library_place(cpu, address, size, access);
    if (library_range_covers(cpu, address, size, access))
        return library_range_extend(cpu, address, size, access);
    cpu->library_words++;
    cpu->library_pieces++;
    if (cpu->bus->uses_guards) {
        count_late_guard(cpu);
        bus_guard(cpu, address, size, access, -(i64)access);
    }
    u64 at = reach_program(cpu, NOWHERE, address, size, access, -(i64)access);
    library_range_begin(cpu, address, size, access);
    return at;
}

HOT static inline u64 reach_from(Cpu *cpu, u64 at, u64 address, u64 size, Access access, i64 reg) {
    return reg < 0 ? reach_for_library(cpu, address, size, access)
                   : reach_program(cpu, at, address, size, access, reg);
}

u64 access_reach(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    return reach_from(cpu, NOWHERE, address, size, access, reg);
}

u64 access_load(Cpu *cpu, u64 at, u64 address, u64 size, i64 reg) {
    at = reach_from(cpu, at, address, size, READ, reg);
    return has_trapped(cpu) ? 0 : read_bits(cpu, at, size);
}

/* The word may be a pointer. Its identity is left in the first of the arguments. */
u64 access_load_word(Cpu *cpu, u64 at, u64 address, i64 reg) {
    at = reach_from(cpu, at, address, 8, READ, reg);
    if (has_trapped(cpu))
        return 0;
    cpu->arguments[0].identity = read_identity(cpu, at);
    return peek_bits(cpu, at, 8);
}

void access_store(Cpu *cpu, u64 at, u64 address, u64 size, i64 reg, u64 bits) {
    at = reach_from(cpu, at, address, size, WRITE, reg);
    if (has_trapped(cpu))
        return;
    write_bits(cpu, at, size, bits);
    if (!at) /* it was made on a copy */
        access_finish(cpu);
}

void access_store_word(Cpu *cpu, u64 at, u64 address, i64 reg, u64 bits, Identity identity,
                       bool is_tracked) {
    at = reach_from(cpu, at, address, 8, WRITE, reg);
    if (has_trapped(cpu))
        return;
    write_word(cpu, at, bits, identity, is_tracked);
    if (!at) /* it was made on a copy */
        access_finish(cpu);
}
