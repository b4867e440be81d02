/* The checker's part in library calls and system calls. */
#include "kernel/checker/library_calls.h"
#include "hardware/library_memory.h"
#include "kernel/memory/user_memory.h"

/* Whether an access runs off an array that the library was given. A string may go on a byte at a
 * time, but one that just fills its array has ended, and what follows is another argument. */
static bool overruns(Cpu *cpu, Field *field, u64 address, u64 size) {
    u64 end = field->start + field->size;
    if (field->start <= address && address < end) {
        field->reached = address + size;
        return size > end - address;
    }
    return address == end && field->reached == end && size == 1 && *user_look(cpu, end - 1).bytes;
}

static void check_fields(Cpu *cpu, Identity identity, u64 address, u64 size, Access access) {
    Field *fields = cpu->checker->fields;
    for (Field *each = fields; each < fields + MOST_FIELDS; each++) {
        if (each->instruction == instructions_now(cpu) && overruns(cpu, each, address, size)) {
            suspect(cpu, (Suspicion){OUT_OF_BOUNDS,
                                     {address, identity},
                                     size,
                                     access,
                                     .field_start = each->start,
                                     .field_size = each->size});
        }
    }
}

/* The library is about to use some of the program's bytes. The back end may want a say too. */
void check_for_library(Cpu *cpu, Identity identity, u64 address, u64 size, Access access,
                       Purpose purpose) {
    bool is_checked = cpu->checker && !is_library_address(cpu, address);
    Allocation *holder = is_checked ? check_bounds(cpu, identity, address, size, access) : NULL;
    if (holder)
        check_fields(cpu, identity, address, size, access);
    if (holder && access == WRITE)
        marks_fill(cpu, holder, address, size, false);
    u64 unwritten = holder && purpose != TO_COPY ? marks_find(holder, address, size) : NOWHERE;
    if (unwritten != NOWHERE)
        suspect(
            cpu,
            (Suspicion){
                UNINITIALISED, {unwritten, identity}, address + size - unwritten, READ, purpose});
    bus_check_object(cpu, identity, address, size, access);
}

/* What is copied into one of the shared library's buffers is on its way out. */
void check_library_copy(Cpu *cpu, Identity target, u64 to, Identity source, u64 from, u64 size) {
    if (cpu->checker && !is_library_address(cpu, max(to, from))) {
        check_fields(cpu, source, from, size, READ);
        check_fields(cpu, target, to, size, WRITE);
        check_copy(cpu, target, to, source, from, size);
        bus_check_object(cpu, source, from, size, READ);
        bus_check_object(cpu, target, to, size, WRITE);
        return;
    }
    check_for_library(cpu, source, from, size, READ, AS_OUTPUT);
    check_for_library(cpu, target, to, size, WRITE, TO_COPY);
}
