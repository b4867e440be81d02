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

/* Put the logged accesses through the sidecars and the PLB: see open_pages.h. One that lies in
 * several segments takes a check for each. */
void mondrian_catch_up(Cpu *cpu) {
    Mondrian *mondrian = cpu->scheme;
    OpenPages *open = &cpu->bus->open;
    Segment *sidecars = mondrian->quick;
    u64 mask = mondrian->quick_mask;
    u64 checks = open->logged;
    for (const u64 *entry = open->log, *last = entry + open->logged; entry < last; entry++) {
        u64 address = logged_address(*entry);
        u64 end = address + logged_size(*entry);
        i64 reg = logged_register(*entry);
        const Segment *sidecar = &sidecars[reg & mask];
        if (covers(sidecar->start, sidecar->end, address, end - address))
            continue;
        while ((address = mondrian_segment_at(cpu, address, reg)->end) < end)
            checks++;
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
