/* An access through a synonym, which the kernel makes for the program. See `synonyms.py`. */
#include "kernel/memory/synonyms.h"
#include "kernel/memory/space.h"

/* The pointer to the same byte in its block, wherever that is now. Any other is left as it is. */
Value synonym_meaning(Cpu *cpu, u32 process, Value pointer) {
    if (!is_synonym(pointer.bits))
        return pointer;
    Synonyms *synonyms = &memory_of(cpu, process)->synonyms;
    Identity identity = ranges_around(&synonyms->blocks, pointer.bits).value;
    if (!identity)
        return pointer;
    u64 offset = pointer.bits - ranges_around(&synonyms->origins, pointer.bits).value;
    return (Value){allocation_of(cpu->table, identity)->address + offset, identity};
}

/* As `space_view`. It ends with the page, since the next may be in another block. */
Piece synonym_view(Cpu *cpu, u32 process, u64 address) {
    Value meant = synonym_meaning(cpu, process, (Value){address});
    u64 at = meant.identity ? cpu->space->locate(cpu, process, meant.bits).at : NOWHERE;
    return (Piece){at, cpu->memory.page - address % cpu->memory.page};
}

/* As `bus_consult`. A flat space cannot fetch a block unless all stop, so it is used in swap. */
Piece synonym_reach(Cpu *cpu, u64 address, u64 size, Access access) {
    u32 process = cpu->bus->domain;
    Synonyms *synonyms = &memory_of(cpu, process)->synonyms;
    if (ranges_around(&synonyms->permissions, address).value < access) {
        bool is_mapped = ranges_at(&synonyms->blocks, address);
        bus_deny(cpu, address, size, access,
                 is_mapped ? "its mapping does not allow that" : "nothing is mapped there");
        return (Piece){0};
    }
    Piece piece = synonym_view(cpu, process, address);
    if (piece.at >= cpu->memory.size && cpu->space->fetch) {
        u64 meant = synonym_meaning(cpu, process, (Value){address}).bits;
        cpu->space->fetch(meant & -cpu->memory.page, process);
        piece = synonym_view(cpu, process, address);
    }
    return has_trapped(cpu) ? (Piece){0} : (Piece){piece.at, min(piece.length, size)};
}
