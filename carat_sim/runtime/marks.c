/* The marks of many bytes at once. See marks.h. */
#include "runtime/marks.h"

enum { LARGEST_MARKED = 1 << 28, SPARE_BYTES = 4 };

static u64 size_of_marks(u64 covered) {
    return sizeof(Marks) + covered / 8 + SPARE_BYTES;
}

void marks_drop(State *state, Allocation *allocation) {
    if (allocation->marks)
        state_give(state, allocation->marks, size_of_marks(allocation->marks->covered));
    allocation->marks = NULL;
}

/* See that these bytes have bits. What several processes may write gets none. */
bool marks_cover(Cpu *cpu, Allocation *allocation, u64 address, u64 size) {
    u64 offset = address - allocation->address;
    u64 needed = allocation->is_stack ? allocation->size - offset : offset + size;
    Marks *old = allocation->marks;
    if (allocation->is_mapping || allocation->has_holders || needed > LARGEST_MARKED)
        return false;
    if (old && needed <= old->covered)
        return true;
    u64 covered = round_up(old ? max(needed, 2 * old->covered) : needed, 8);
    Marks *marks = state_take(cpu->state, size_of_marks(covered));
    marks->covered = covered;
    if (old) {
        u64 added = allocation->is_stack ? covered - old->covered : 0;
        memcpy(marks->bits + added / 8, old->bits, old->covered / 8);
        marks->family = old->family;
        marks_drop(cpu->state, allocation);
    }
    allocation->marks = marks;
    return true;
}

/* The part of a range that has bits. */
typedef struct {
    u64 first, end;
} Bits;

static Bits bits_of(const Allocation *allocation, u64 address, u64 size) {
    if (!allocation->marks)
        return (Bits){0};
    i64 first = (i64)bit_for(allocation, address);
    i64 end = first + (i64)size;
    return (Bits){first > 0 ? first : 0, end > 0 ? min(end, allocation->marks->covered) : 0};
}

void marks_fill(Cpu *cpu, Allocation *allocation, u64 address, u64 size, bool is_unwritten) {
    if (is_unwritten && !marks_cover(cpu, allocation, address, size))
        is_unwritten = false;
    Bits bits = bits_of(allocation, address, size);
    while (bits.first < bits.end) {
        u8 *byte = allocation->marks->bits + bits.first / 8;
        u64 count = min(bits.end - bits.first, 8 - bits.first % 8);
        if (count == 8) {
            count = round_down(bits.end - bits.first, 8);
            memset(byte, is_unwritten ? 0xFF : 0, count / 8);
        } else {
            u8 mask = ((1U << count) - 1) << bits.first % 8;
            *byte = is_unwritten ? *byte | mask : *byte & ~mask;
        }
        bits.first += count;
    }
}

/* The address of the first byte in a range that has never been written, or NOWHERE. */
u64 marks_find(const Allocation *allocation, u64 address, u64 size) {
    Bits bits = bits_of(allocation, address, size);
    for (u64 bit = bits.first; bit < bits.end; bit = round_up(bit + 1, 8)) {
        u8 rest = allocation->marks->bits[bit / 8] >> bit % 8;
        if (rest && bit + __builtin_ctz(rest) < bits.end)
            return address + (bit + __builtin_ctz(rest) - bit_for(allocation, address));
    }
    return NOWHERE;
}

/* Copying bytes that were never written is no error: their marks go with them. */
void marks_copy(Cpu *cpu, Allocation *target, u64 to, const Allocation *source, u64 from,
                u64 size) {
    bool has_any = source && marks_find(source, from, size) != NOWHERE;
    if (!has_any || !marks_cover(cpu, target, to, size)) {
        marks_fill(cpu, target, to, size, false);
        return;
    }
    u64 steps = round_up(size, WIDEST_VALUE) / WIDEST_VALUE;
    for (u64 step = 0; step < steps; step++) {
        u64 offset = WIDEST_VALUE * (to < from ? step : steps - 1 - step);
        u64 length = min(WIDEST_VALUE, size - offset);
        marks_put(target, to + offset, length, marks_get(source, from + offset, length));
    }
}
