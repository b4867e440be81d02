/* The usual changes to the escape map, made quickly. Each has the effect that escapes.c would have,
 * or else does nothing and returns false.
 *
 * Usually every pointer concerned is regular, and nothing but counts has to follow the change. */
#include "runtime/escapes.h"

enum { MOST_QUICK_BYTES = 1024 };

static inline bool keeps_only_counts(const Cpu *cpu) {
    const AllocationTable *table = cpu->table;
    return !table->is_indexed && !table->is_ranked && !table->counts_every_escape &&
           !cpu->pins->watches_sharing;
}

HOT static inline void lose(Cpu *cpu, u32 identity) {
    cpu->escapes->count--;
    Allocation *target = live_allocation(cpu->table, identity);
    if (target)
        target->escapes--;
}

HOT static inline void gain(Cpu *cpu, u32 identity) {
    EscapeMap *map = cpu->escapes;
    map->peak = max(map->peak, ++map->count);
    Allocation *target = live_allocation(cpu->table, identity);
    if (target)
        target->peak_escapes = max(target->peak_escapes, ++target->escapes);
}

/* An aligned word is about to be stored. Its chunk will be marked as changed. */
KEEPS_REGISTERS bool quick_escape(Cpu *cpu, u64 slot, Identity identity, bool is_tracked) {
    u32 *mark = &cpu->memory.shadow[slot / 8];
    u32 old = *mark;
    if (old == IRREGULAR || !keeps_only_counts(cpu))
        return false;
    if (identity && (identity >= IRREGULAR || !is_tracked || cpu->wanted & EVERY_ESCAPE))
        return false;
    *mark = identity;
    if (old)
        lose(cpu, old);
    if (identity)
        gain(cpu, identity);
    return true;
}

typedef enum { NO_POINTERS, REGULAR_POINTERS, OTHER } Contents;

/* Of a short range. Pointers count as regular only if it is made of whole words. */
HOT static inline Contents contents_of(const Cpu *cpu, u64 start, u64 size) {
    u32 greatest = 0;
    for (u64 word = start / 8; word < (start + size + 7) / 8; word++)
        greatest = max(greatest, cpu->memory.shadow[word]);
    if (!greatest)
        return NO_POINTERS;
    bool is_whole = (start | size) % 8 == 0;
    return is_whole && greatest != IRREGULAR && keeps_only_counts(cpu) ? REGULAR_POINTERS : OTHER;
}

/* As escapes_clobber. */
HOT bool quick_clobber(Cpu *cpu, u64 start, u64 size) {
    if (size > MOST_QUICK_BYTES)
        return false;
    if ((start | size) % 8 || cpu->escapes->irregular || !keeps_only_counts(cpu)) {
        Contents contents = contents_of(cpu, start, size);
        if (contents != REGULAR_POINTERS)
            return contents == NO_POINTERS;
    }
    u32 *marks = cpu->memory.shadow;
    for (u64 word = start / 8; word < (start + size) / 8; word++) {
        if (marks[word]) {
            lose(cpu, marks[word]);
            marks[word] = 0;
            cpu->memory.chunks[word / (CHUNK / 8)] = CHANGED;
        }
    }
    return true;
}

/* What escapes_copy does to the escapes. Every loss comes before any gain, for the peaks' sake. */
HOT bool quick_copy(Cpu *cpu, u64 target, u64 source, u64 size) {
    Contents contents = size <= MOST_QUICK_BYTES ? contents_of(cpu, source, size) : OTHER;
    if (contents == NO_POINTERS)
        return quick_clobber(cpu, target, size);
    bool is_quiet = cpu->pins->is_exact && !(cpu->wanted & EVERY_ESCAPE);
    if (contents == OTHER || !is_quiet || target % 8 || contents_of(cpu, target, size) == OTHER)
        return false;
    u32 *old = &cpu->memory.shadow[target / 8];
    const u32 *new = &cpu->memory.shadow[source / 8];
    for (u64 i = 0; i < size / 8; i++) {
        if (old[i] && old[i] != new[i])
            lose(cpu, old[i]);
    }
    for (u64 i = 0; i < size / 8; i++) {
        if (new[i] && old[i] != new[i])
            gain(cpu, new[i]);
    }
    memmove(old, new, size / 8 * sizeof *old);
    return true;
}
