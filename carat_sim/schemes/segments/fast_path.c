/* A quicker way to the answers and the counts of segments.c. Nothing here is part of the model. */
#include "schemes/segments/segments.h"

static inline Range **hint_of_segment(Segmentation *segments, u64 address) {
    return &segments->hints[(address >> segments->offset_bits) % SEGMENT_HINTS];
}

SHORTCUT u64 segments_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    Segmentation *segments = cpu->scheme;
    const Range *hint = *hint_of_segment(segments, address);
    if (!covers(hint->start, hint->end, address, size) || permission_in(hint) < access)
        return NOWHERE;
    segments->checks++;
    return address + shift_in(hint);
}

Answer segments_quick_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    Segmentation *segments = cpu->scheme;
    Range *descriptor = ranges_at(segments->registers, address);
    if (descriptor)
        *hint_of_segment(segments, address) = descriptor;
    return segments_check(cpu, address, size, access, reg);
}

void segments_forget_hints(Cpu *cpu) {
    Segmentation *segments = cpu->scheme;
    for (u64 i = 0; i < SEGMENT_HINTS; i++)
        segments->hints[i] = &segments->nothing;
}
