/* For the checker: a bit for each byte of an allocation that has never been written.
 *
 * The bits belong to the allocation and not to its place, so no move, swap or page fault changes
 * them. A byte that has no bit counts as written. */
#pragma once
#include "runtime/objects.h"

typedef enum { BY_MALLOC, BY_NEW, BY_NEW_ARRAY } Family;

typedef struct Marks {
    u64 covered; /* how many of its first bytes have bits; or of a stack, its last */
    Family family;
    u8 bits[];
} Marks;

enum { WIDEST_VALUE = 16 }; /* in bytes. A wider register is taken to be written */

HOT static inline u64 bit_for(const Allocation *allocation, u64 address) {
    u64 offset = address - allocation->address;
    return allocation->is_stack ? offset - allocation->size + allocation->marks->covered : offset;
}

/* The bits of a value in memory, which is inside its allocation. */
HOT static inline u64 marks_get(const Allocation *allocation, u64 address, u64 size) {
    const Marks *marks = allocation->marks;
    u64 bit = marks ? bit_for(allocation, address) : 0;
    if (!marks || bit >= marks->covered)
        return 0;
    u32 word;
    memcpy(&word, marks->bits + bit / 8, sizeof word);
    return word >> bit % 8 & ((1U << size) - 1);
}

HOT static inline void marks_put(Allocation *allocation, u64 address, u64 size, u32 mask) {
    Marks *marks = allocation->marks;
    u64 bit = marks ? bit_for(allocation, address) : 0;
    if (!marks || bit >= marks->covered)
        return;
    u32 word;
    memcpy(&word, marks->bits + bit / 8, sizeof word);
    word = (word & ~(((1U << size) - 1) << bit % 8)) | mask << bit % 8;
    memcpy(marks->bits + bit / 8, &word, sizeof word);
}

bool marks_cover(Cpu *cpu, Allocation *allocation, u64 address, u64 size);
void marks_fill(Cpu *cpu, Allocation *allocation, u64 address, u64 size, bool is_unwritten);
u64 marks_find(const Allocation *allocation, u64 address, u64 size);
void marks_copy(Cpu *cpu, Allocation *target, u64 to, const Allocation *source, u64 from, u64 size);
void marks_drop(State *state, Allocation *allocation);
