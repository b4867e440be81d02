/* The seam, as C sees it. backend.py says what each of a back end's three operations promises. */
#pragma once
#include "hardware/open_pages.h"
#include "machine/cpu.h"
#include "machine/ranges.h"
#include "runtime/objects.h"

/* `address + shift` is physical, and the same holds for all of [start, end). */
typedef struct {
    u64 start, end;
    u64 shift;
    const char *refusal; /* or NULL */
} Answer;

/* Some bytes of Memory. */
typedef struct {
    u64 at, length;
} Piece;

typedef struct Bus {
    Answer (*check)(Cpu *cpu, u64 address, u64 size, Access access, i64 reg);
    void (*permit)(Cpu *cpu, u32 domain, u64 start, u64 end, Access permission, i64 shift);
    /* The reason for a refusal, or NULL. It is NULL itself, unless the back end checks objects. */
    const char *(*check_object)(Cpu *cpu, const Object *object, u64 address, u64 size,
                                Access access);
    bool (*page_fault)(u64 address, Access access); /* true if put right; NULL without paging */
    Piece (*reach_synonym)(Cpu *cpu, u64 address, u64 size, Access access); /* the kernel's */
    /* For another core, if the back end has something for each. Otherwise it is NULL. */
    void (*switch_)(Cpu *cpu, u32 domain, bool accelerator);
    bool uses_guards;
    bool translates;
    u32 batches;   /* how many changes are under way that share one shootdown */
    u64 shot_down; /* the cores that theirs has reached so far */
    u32 stops;     /* how many moves and compactions have every thread stopped now */
    u32 domain;
    u32 core, cores;
    u32 busy_cores;   /* those that have a thread */
    Numbered visited; /* by domain: a bit for each core that it has run on */
    u64 interrupts;   /* of one core by another */
    RangeMap in_swap; /* what the kernel lets a library call reach in the swap area */
    struct Repeats *repeats;
    struct Mmus *mmus; /* if the back end has TLBs */
    struct DataCaches *caches;
    struct Traffic *traffic; /* NULL unless someone wants to see every access */
    Piece *split;            /* where a store that was made on a copy must go */
    u64 split_count, split_capacity;
    Answer last_answer;
    bool has_answered; /* a shortcut could not use that answer, so the next check must */
    OpenPages open;
} Bus;

static inline Answer refuse(const char *reason) {
    return (Answer){.refusal = reason};
}

static inline bool is_physical(Cpu *cpu, u64 at, u64 size) {
    return at <= cpu->memory.size && size <= cpu->memory.size - at;
}

/* Such an address is for the kernel to check and translate, and not the back end. */
static inline bool is_synonym(u64 address) {
    return FIRST_SYNONYM <= address && address < SYNONYMS_END;
}

/* Whether an address's bytes can be found only by asking, and may lie in several pieces. */
static inline bool is_translated(const Cpu *cpu, u64 address) {
    return cpu->bus->translates || is_synonym(address);
}

/* How many cores a world stop has to interrupt. */
static inline u32 bus_other_busy_cores(const Cpu *cpu) {
    return max(cpu->bus->busy_cores, 1) - 1;
}

u64 bus_cores_of(Cpu *cpu, u32 domain);
void bus_move_to(Cpu *cpu, u32 core, bool accelerator);
void bus_deny(Cpu *cpu, u64 address, u64 size, Access access, const char *reason);
Piece bus_consult(Cpu *cpu, u64 address, u64 size, Access access, i64 reg);
void bus_blame(Cpu *cpu, u64 address, u64 size);
void bus_pieces(Cpu *cpu, u64 address, u64 size, Access access, i64 reg, Buffer *pieces);
void bus_guard(Cpu *cpu, u64 address, u64 size, Access access, i64 reg);
void bus_check_object(Cpu *cpu, Identity identity, u64 address, u64 size, Access access);
