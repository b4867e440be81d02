/* The processes that hold an allocation. It is freed when the last of them lets go.
 *
 * Nearly always that is just the process that made it. After a fork, parent and child both hold
 * each shared mapping. Under paging they both hold everything, at the same addresses and with the
 * same identities, and each has its own view of the bytes. */
#include "kernel/memory/holders.h"

bool holds(Cpu *cpu, u32 process, const Allocation *allocation) {
    if (!allocation->has_holders)
        return allocation->process == process;
    return ranges_at(&memory_of(cpu, process)->held, allocation->identity);
}

static void set_held(Cpu *cpu, u32 process, Allocation *allocation, bool is_held) {
    u64 identity = allocation->identity;
    ranges_set(&memory_of(cpu, process)->held, identity, identity + 1, is_held);
    history_of(cpu->table, allocation)->holders += is_held ? 1 : -1;
}

void holder_join(Cpu *cpu, u32 process, Allocation *allocation) {
    if (!allocation->has_holders)
        set_held(cpu, allocation->process, allocation, true);
    allocation->has_holders = true;
    if (!holds(cpu, process, allocation))
        set_held(cpu, process, allocation, true);
}

void holder_leave(Cpu *cpu, u32 process, Allocation *allocation) {
    if (allocation->has_holders) {
        set_held(cpu, process, allocation, false);
        if (!allocation->is_shared)
            space_forget(cpu, process, allocation->address, allocation->size, false);
        if (history_of(cpu->table, allocation)->holders)
            return;
    }
    pool_free(cpu, allocation);
}

void holder_list(Cpu *cpu, u32 process, Buffer *identities) {
    AllocationTable *table = cpu->table;
    for (u64 place = 0; place < table->live; place++) {
        Allocation *each = entry_at(table, table->list[place]);
        if (holds(cpu, process, each))
            buffer_append(cpu->state, identities, each->identity);
    }
}
