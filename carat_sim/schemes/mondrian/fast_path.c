/* Quicker ways to the answers and the counts of mondrian.c. Nothing here is part of the model. */
#include "schemes/mondrian/mondrian.h"

/* A hit in the sidecar. */
SHORTCUT u64 mondrian_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    Mondrian *mondrian = cpu->scheme;
    const Segment *sidecar = &mondrian->quick[reg & mondrian->quick_mask];
    if (!covers(sidecar->start, sidecar->end, address, size) || sidecar->permission < access)
        return NOWHERE;
    u64 at = address + sidecar->shift;
    mondrian->checks++;
    return at;
}

/* A hint finds a slot of the PLB without comparing every tag. */
HOT static inline const SegmentList *hinted_entry(Cpu *cpu, Mondrian *mondrian, i64 address) {
    Plb *plb = mondrian->plb;
    u32 *hint = &mondrian->hints[(u64)address / PAGE % PLB_HINTS];
    if (plb_matches(plb, *hint, mondrian->domain, address))
        return plb_hit(plb, *hint);
    const SegmentList *entry = mondrian_entry_at(cpu, address);
    *hint = entry - plb->entries;
    return entry;
}

/* An access that its sidecar does not cover. It takes a check for each segment that it lies in. */
APART static void check_in_full(Cpu *cpu, Segment *sidecar, i64 address, i64 end) {
    Mondrian *mondrian = cpu->scheme;
    for (;; mondrian->checks++) {
        const Segment *segment = sidecar;
        if (!covers(sidecar->start, sidecar->end, address, 1)) {
            const SegmentList *entry = hinted_entry(cpu, mondrian, address);
            segment = mondrian_reload(mondrian, sidecar, entry, address);
        }
        if (end <= segment->end)
            return;
        address = segment->end;
    }
}

/* Put the logged accesses through the sidecars and the PLB: see open_pages.h. */
void mondrian_catch_up(Cpu *cpu) {
    Mondrian *mondrian = cpu->scheme;
    OpenPages *open = &cpu->bus->open;
    Segment *sidecars = mondrian->quick;
    u64 mask = mondrian->quick_mask;
    for (const u64 *entry = open->log, *last = entry + open->logged; entry < last; entry++) {
        i64 address = (i64)logged_address(*entry);
        i64 end = address + (i64)logged_size(*entry);
        Segment *sidecar = &sidecars[logged_register(*entry) & mask];
        if (__builtin_expect(address < sidecar->start || end > sidecar->end, false))
            check_in_full(cpu, sidecar, address, end);
    }
    mondrian->checks += open->logged;
    open->logged = 0;
}

Answer mondrian_quick_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    if (cpu->bus->open.logged)
        mondrian_catch_up(cpu);
    Answer answer = mondrian_check(cpu, address, size, access, reg);
    if (!answer.refusal && !answer.shift)
        note_open(cpu, address, access, answer.start, answer.end, 0);
    return answer;
}
