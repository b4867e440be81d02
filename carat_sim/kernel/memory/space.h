#pragma once
#include "hardware/bus.h"
#include "kernel/memory/extents.h"
#include "runtime/escapes.h"

enum { MOST_KINDS = 264, RUN_HINTS = 4096 };
enum { HEAP, GLOBAL, CONSTANT, STACK, MAPPING, BLOCK }; /* as in allocations.py */

/* The allocator for one kind of block. It carves them out of *arenas*, which are runs of pages. */
typedef struct {
    Extents free;
    RangeMap arenas;
    u32 process;
    u16 kind;
    Fit fit;
    Access permission; /* of its blocks */
    Access background; /* of the bytes between them */
    u64 arena_size;    /* the least that it takes at a time; 0 if each block has its own pages */
} Pool;

/* For each address that is a synonym: see `synonyms.py`. */
typedef struct {
    RangeMap blocks;  /* the identity of the block that has its byte */
    RangeMap origins; /* the synonym that the start of that block would have */
    RangeMap permissions;
} Synonyms;

/* What the kernel knows of one process's memory. */
typedef struct {
    RangeMap regions;
    Range *last_region;
    RangeMap translations; /* segment translation */
    RangeMap own;          /* under paging, the addresses that it has its own view of */
    RangeMap own_runs;     /* and where those pages are */
    RangeMap held;         /* the identities of the allocations that it is one of the holders of */
    Synonyms synonyms;
    Pool *pools[MOST_KINDS];
} ProcessMemory;

typedef struct Space {
    /* Flat or paged. `locate` gives the bytes of Memory that start with an address's own. */
    Piece (*locate)(Cpu *cpu, u32 process, u64 address);
    void (*publish)(u32 process, u64 start, u64 end); /* NULL if the regions go straight out */
    u64 (*fetch)(u64 page, u32 process);              /* into memory. NULL if it is flat */
    RangeMap runs;                                    /* of pages, and where each run is */
    Range *run_hints[RUN_HINTS];
    RangeMap sharers; /* of each copy-on-write frame: how many it has, beyond the first */
    Numbered processes;
    u64 block_size;   /* the one size that the kernel hands out, or 0 if it hands out any */
    bool leaves_room; /* for a block that realloc is growing little by little */
    bool notes_runs;
    RangeMap have_run; /* the addresses of contexts */

    /* What is rare enough to be left to allocator.py: */
    u64 (*place)(Pool *pool, u64 length, u64 align); /* as the user's function chooses */
    u64 (*grow)(Pool *pool, u64 length, u64 align);
    void (*shrink)(Pool *pool, u64 start, u64 end);
    void (*vacated)(Identity identity, bool is_freed); /* it was swapped out, shared or aliased */
} Space;

static inline ProcessMemory *memory_of(Cpu *cpu, u32 process) {
    return cpu->space->processes.records[process];
}

void space_permit(Cpu *cpu, u32 process, u64 start, u64 end, Access permission);
Piece space_view(Cpu *cpu, u32 process, u64 address);
void space_forget(Cpu *cpu, u32 process, u64 address, u64 size, bool zero);
void space_note_run(Cpu *cpu, const Context *context);
void stack_forget(Cpu *cpu, i64 shallow, i64 deep);
