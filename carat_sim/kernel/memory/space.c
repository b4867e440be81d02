/* The kernel's own view of guest addresses. Nothing here is checked or counted. */
#include "kernel/memory/space.h"
#include "hardware/library_memory.h"
#include "kernel/memory/synonyms.h"

/* A piece that is at NOWHERE has no frame yet, and reads as zeros. */
Piece flat_locate(Cpu *cpu, u32 process, u64 address) {
    u64 at = storage(address);
    if (at >= cpu->memory.total)
        return (Piece){NOWHERE, SWAPPED - at};
    return (Piece){at, cpu->memory.total - at};
}

Piece paged_locate(Cpu *cpu, u32 process, u64 address) {
    ProcessMemory *memory = memory_of(cpu, process);
    Run view = memory->own.count ? ranges_around(&memory->own, address) : (Run){0, EVERYTHING};
    Space *space = cpu->space;
    RangeMap *runs = view.value ? &memory->own_runs : &space->runs;
    Range **hint = &space->run_hints[address / PAGE % RUN_HINTS];
    Range *run = view.value ? ranges_at(runs, address) : ranges_hinted(runs, hint, address);
    u64 end = min(run ? run->end : ranges_around(runs, address).end, view.end);
    return (Piece){run ? run->value + address - run->start : NOWHERE, max(end - address, 1)};
}

/* What a process sees at an address, which segment translation may have shifted. */
Piece space_view(Cpu *cpu, u32 process, u64 address) {
    if (is_library_address(cpu, address)) {
        const LibraryMemory *own = cpu->context->library_memory;
        u64 offset = address - LIBRARY_START;
        return offset < own->size ? (Piece){own->at + offset, own->size - offset}
                                  : (Piece){NOWHERE, PAGE};
    }
    if (is_synonym(address))
        return synonym_view(cpu, process, address);
    RangeMap *translations = &memory_of(cpu, process)->translations;
    if (!translations->count)
        return cpu->space->locate(cpu, process, address);
    Run run = ranges_around(translations, address);
    Piece piece = cpu->space->locate(cpu, process, address + run.value);
    piece.length = min(piece.length, max(run.end - address, 1));
    return piece;
}

/* The identity of the pointer that is stored at an address. */
Identity space_identity_at(Cpu *cpu, u64 address) {
    Piece piece = space_view(cpu, cpu->context->process, address);
    Escape escape = piece.at == NOWHERE ? (Escape){0} : escape_at(cpu, piece.at);
    return escape.bytes == WHOLE ? escape.pointer.identity : 0;
}

/* These bytes are dead, so the pointers in them are no longer escapes. In a copy-on-write frame
 * they may be alive to another process, unless they are being handed out afresh as zeros. */
void space_forget(Cpu *cpu, u32 process, u64 address, u64 size, bool zero) {
    for (u64 done = 0; done < size;) {
        Piece piece = cpu->space->locate(cpu, process, address + done);
        u64 length = min(piece.length, size - done);
        Run sharers = {0};
        if (piece.at != NOWHERE && cpu->space->sharers.count && !zero) {
            sharers = ranges_around(&cpu->space->sharers, piece.at);
            length = min(length, sharers.end - piece.at);
        }
        if (piece.at != NOWHERE && !sharers.value)
            escapes_clobber(cpu, piece.at, length);
        if (piece.at != NOWHERE && zero)
            memory_fill(&cpu->memory, piece.at, length, 0);
        done += length;
    }
}

/* Change a process's regions, and tell the back end. */
void space_permit(Cpu *cpu, u32 process, u64 start, u64 end, Access permission) {
    ProcessMemory *memory = memory_of(cpu, process);
    Range *first = ranges_hinted(&memory->regions, &memory->last_region, start);
    if (start >= end || (first && first->value == permission && end <= first->end))
        return;
    Access greatest = ranges_greatest(&memory->regions, start, end);
    if (!greatest && !permission)
        return;
    ranges_set(&memory->regions, start, end, permission);
    ranges_cut(&memory->translations, start, end);
    if (cpu->space->publish)
        cpu->space->publish(process, start, end);
    else
        cpu->bus->permit(cpu, process, start, end, permission, 0);
    if (greatest > permission)
        cpu->epoch++;
}

/* A context is about to run, so its registers may change. See `registers.py`. */
void space_note_run(Cpu *cpu, const Context *context) {
    if (cpu->space->notes_runs)
        ranges_set(&cpu->space->have_run, (u64)context, (u64)context + 1, 1);
}
