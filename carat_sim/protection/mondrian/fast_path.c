/* Quicker ways to the answers and the counts of mondrian.c. Nothing here is part of the model. */
#include "protection/mondrian/mondrian.h"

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
    Plb *plb = &mondrian->plb;
    u32 *hint = &mondrian->hints[(u64)address / PAGE % PLB_HINTS];
    if (plb_matches(plb, *hint, mondrian->domain, address))
        return plb_hit(plb, *hint);
    const SegmentList *entry = mondrian_entry_at(cpu, address);
    *hint = entry - plb->entries;
    return entry;
}

/* Put the logged accesses through the sidecars and the PLB: see open_pages.h. One that lies in
 * several segments takes a check for each. */
void mondrian_catch_up(Cpu *cpu) {
    Mondrian *mondrian = cpu->scheme;
    OpenPages *open = &cpu->bus->open;
    Segment *sidecars = mondrian->quick;
    u64 mask = mondrian->quick_mask;
    u64 checks = open->logged;
    for (const u64 *entry = open->log, *last = entry + open->logged; entry < last; entry++) {
        i64 address = (i64)logged_address(*entry);
        i64 end = address + (i64)logged_size(*entry);
        Segment *sidecar = &sidecars[logged_register(*entry) & mask];
        for (;; checks++) {
            const Segment *segment = sidecar;
            if (address < sidecar->start || address >= sidecar->end) {
                const SegmentList *found = hinted_entry(cpu, mondrian, address);
                segment = mondrian_reload(mondrian, sidecar, found, address);
            }
            if (end <= segment->end)
                break;
            address = segment->end;
        }
    }
    mondrian->checks += checks;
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
