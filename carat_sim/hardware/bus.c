/* The machine's side of the seam: it puts questions to the back end, and traps on a refusal.
 *
 * `reg` numbers the SSA value that an address is an offset from. A guard gives its own number. */
#include "hardware/data_cache.h"
#include "hardware/library_memory.h"

static u64 *cores_visited(Cpu *cpu, u32 domain) {
    return state_nth(cpu->state, &cpu->bus->visited, domain, sizeof(u64));
}

/* A bit for each core whose caches may hold something of a domain's. */
u64 bus_cores_of(Cpu *cpu, u32 domain) {
    return *cores_visited(cpu, domain);
}

/* The bus's domain is now running on this core. */
void bus_note_core(Cpu *cpu, u32 core) {
    Bus *bus = cpu->bus;
    bus->core = core;
    *cores_visited(cpu, bus->domain) |= 1ULL << core;
    if (bus->caches)
        bus->caches->core = &bus->caches->cores[core];
}

/* The next thread is of the same process, and may be on another core. */
void bus_move_to(Cpu *cpu, u32 core, bool accelerator) {
    if (core == cpu->bus->core)
        return;
    bus_note_core(cpu, core);
    if (cpu->bus->switch_)
        cpu->bus->switch_(cpu, cpu->bus->domain, accelerator);
}

RARE void bus_deny(Cpu *cpu, u64 address, u64 size, Access access, const char *reason) {
    cpu_trap(cpu, (Trap){DENIED, access, {address}, size, address, .reason = reason});
}

/* The first piece of an access. A page fault may turn a refusal into an answer. */
HOT Piece bus_consult(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    Bus *bus = cpu->bus;
    if (is_synonym(address) && bus->reach_synonym) {
        bus->last_answer = (Answer){0};
        return bus->reach_synonym(cpu, address, size, access);
    }
    Answer answer = bus->check(cpu, address, size, access, reg);
    while (answer.refusal && bus->page_fault && bus->page_fault(address, access))
        answer = bus->check(cpu, address, size, access, reg);
    u64 at = address + answer.shift;
    bool is_about_it = answer.start <= address && address < answer.end;
    if (!answer.refusal && (!is_about_it || at >= cpu->memory.size))
        answer = refuse("it is past the end of physical memory");
    if (answer.refusal) {
        bus_deny(cpu, address, size, access, answer.refusal);
        return (Piece){0};
    }
    bus->last_answer = answer;
    return (Piece){at, min(size, min(answer.end - address, cpu->memory.size - at))};
}

/* If a later piece has been refused, the trap is about the whole access. */
void bus_blame(Cpu *cpu, u64 address, u64 size) {
    if (cpu->trap.kind == DENIED) {
        cpu->trap.pointer.bits = address;
        cpu->trap.size = size;
    }
}

static void add_piece(Cpu *cpu, Buffer *pieces, Piece piece) {
    Piece *last = pieces->size ? (Piece *)(pieces->bytes + pieces->size) - 1 : NULL;
    if (last && last->at + last->length == piece.at)
        last->length += piece.length;
    else
        *(Piece *)buffer_extend(cpu->state, pieces, sizeof piece) = piece;
}

/* Check a whole range. If `pieces` is given, list where in Memory the range lies. */
void bus_pieces(Cpu *cpu, u64 address, u64 size, Access access, i64 reg, Buffer *pieces) {
    Range *in_swap = address >= SWAPPED ? ranges_at(&cpu->bus->in_swap, address) : NULL;
    if (in_swap && size <= in_swap->end - address) {
        if (pieces)
            add_piece(cpu, pieces, (Piece){storage(address), size});
        return;
    }
    for (u64 done = 0; done < size;) {
        Piece piece = bus_consult(cpu, address + done, size - done, access, reg);
        if (has_trapped(cpu)) {
            bus_blame(cpu, address, size);
            return;
        }
        if (pieces)
            add_piece(cpu, pieces, piece);
        done += piece.length;
    }
}

HOT void bus_guard(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    u64 done = size && address < SWAPPED ? bus_consult(cpu, address, size, access, reg).length : 0;
    if (done < size && !has_trapped(cpu)) {
        bus_pieces(cpu, address + done, size - done, access, reg, NULL);
        bus_blame(cpu, address, size);
    }
}

/* Ask whether a pointer with this identity may make an access, if the back end cares. */
void bus_check_object(Cpu *cpu, Identity identity, u64 address, u64 size, Access access) {
    if (!cpu->bus->check_object || !size || has_trapped(cpu))
        return;
    if (is_library_address(cpu, address))
        return;
    Object object = object_of(cpu, identity);
    bool is_inside = object.is_live && covers(object.start, object.end, address, size);
    if (is_inside && is_in_library(cpu->context) &&
        library_range_covers(cpu, address, size, access))
        return;
    const char *refusal = cpu->bus->check_object(cpu, &object, address, size, access);
    if (refusal) {
        bool starts_well = object.is_live && covers(object.start, object.end, address, 1);
        u64 first_bad = starts_well && size > object.end - address ? object.end : address;
        cpu_trap(cpu,
                 (Trap){DENIED, access, {address, identity}, size, first_bad, .reason = refusal});
    }
}
