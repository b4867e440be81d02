/* The search for leaks. It marks from the roots as a garbage collector does, along the escapes. */
#include "kernel/memory/space.h"
#include "runtime/escapes.h"

typedef struct {
    Buffer *is_reached; /* a byte for each place in the table's list */
    Buffer *pending;
} Search;

static void reach_block(Cpu *cpu, Search search, Identity identity) {
    const Allocation *target = live_allocation(cpu->table, identity);
    if (target && !search.is_reached->bytes[target->place]) {
        search.is_reached->bytes[target->place] = true;
        buffer_append(cpu->state, search.pending, target->identity);
    }
}

static void reach_through(Cpu *cpu, Search search, u64 at, u64 size) {
    BUFFER(slots);
    escapes_list(cpu, at, size, EVERYTHING, &slots);
    for (u64 i = 0; i < slots.size / sizeof(u64); i++)
        reach_block(cpu, search, escape_at(cpu, ((u64 *)slots.bytes)[i]).pointer.identity);
}

/* The heap blocks of a process that nothing leads to. A pinned one may be known by a number. */
void list_leaks(Cpu *cpu, u32 process, const Identity *roots, u64 root_count,
                const LibraryMemory *library, Buffer *leaks) {
    AllocationTable *table = cpu->table;
    BUFFER(is_reached);
    BUFFER(pending);
    Search search = {&is_reached, &pending};
    memset(buffer_extend(cpu->state, &is_reached, table->live), 0, table->live);
    for (u64 place = 0; place < table->live; place++) {
        const Allocation *each = entry_at(table, table->list[place]);
        if (each->process == process && (each->kind != HEAP || each->is_pinned || each->is_shared))
            reach_block(cpu, search, each->identity);
    }
    for (u64 i = 0; i < root_count; i++)
        reach_block(cpu, search, roots[i]);
    reach_through(cpu, search, library->at, library->size);
    while (pending.size) {
        pending.size -= sizeof(Identity);
        const Allocation *each = allocation_of(table, *(Identity *)(pending.bytes + pending.size));
        for (u64 done = 0; done < each->size;) {
            Piece piece = cpu->space->locate(cpu, process, each->address + done);
            piece.length = min(piece.length, each->size - done);
            if (piece.at != NOWHERE)
                reach_through(cpu, search, piece.at, piece.length);
            done += piece.length;
        }
    }
    for (u64 place = 0; place < table->live; place++) {
        const Allocation *each = entry_at(table, table->list[place]);
        if (each->process == process && !is_reached.bytes[place])
            buffer_append(cpu->state, leaks, each->identity);
    }
}
