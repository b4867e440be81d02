/* The segmentation hardware: test an address against its segment's bound, and add the base. */
#include "schemes/segments/segments.h"

Answer segments_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    Segmentation *segments = cpu->scheme;
    segments->checks++;
    const Range *descriptor = ranges_at(segments->registers, address);
    if (!descriptor)
        return refuse("it is past the bound of its segment, or in none");
    if (permission_in(descriptor) < access)
        return refuse("its segment is read-only");
    return (Answer){descriptor->start, descriptor->end, shift_in(descriptor)};
}

void segments_permit(Cpu *cpu, u32 domain, u64 start, u64 end, Access permission, i64 shift) {
    Segmentation *segments = cpu->scheme;
    RangeMap *table = ranges_numbered(cpu->state, &segments->tables, domain);
    /* Another core that is running the domain has the old values in its registers. */
    if (!cpu->bus->stops && ranges_greatest(table, start, end))
        cpu->bus->interrupts +=
            __builtin_popcountll(bus_cores_of(cpu, domain) & ~(1ULL << cpu->bus->core));
    segments->count -= table->count;
    ranges_set(table, start, end, permission ? (u64)shift << 2 | permission : 0);
    segments->count += table->count;
    segments->peak = max(segments->peak, segments->count);
    segments->updates++;
}

void segments_switch(Cpu *cpu, u32 domain, bool accelerator) {
    Segmentation *segments = cpu->scheme;
    segments->registers = ranges_numbered(cpu->state, &segments->tables, domain);
    segments->loads += segments->registers->count;
    segments_forget_hints(cpu);
}
