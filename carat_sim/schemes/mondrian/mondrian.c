/* A check under Mondrian (section 3.2). An access tries the sidecar of its address register, then
 * the PLB, and then its domain's table. */
#include "schemes/mondrian/mondrian.h"

HOT Permissions *mondrian_domain(Cpu *cpu, u32 number) {
    Mondrian *mondrian = cpu->scheme;
    Permissions *domain = state_nth(cpu->state, &mondrian->domains, number, sizeof *domain);
    if (!domain->root) {
        *domain = mondrian->model;
        domain->bytes.state = domain->words.state = domain->shifts.state = cpu->state;
        domain->record_users.state = cpu->state;
        domain->count = 1; /* a segment at 0, with no permission */
        domain->capacity = domain->kind == SORTED_TABLE ? 8 : 1024;
        domain->root = tables_allocate(domain->memory, 4 * domain->capacity);
    }
    return domain;
}

/* The PLB's entry for an address, which a miss fetches from the table. */
const SegmentList *mondrian_entry_at(Cpu *cpu, i64 address) {
    Mondrian *mondrian = cpu->scheme;
    const SegmentList *entry = plb_find(mondrian->plb, mondrian->domain, address);
    if (entry)
        return entry;
    mondrian->plb_misses++;
    Permissions *domain = mondrian_domain(cpu, mondrian->domain);
    SegmentList found;
    if (domain->kind == SORTED_TABLE)
        sorted_lookup(domain, address, &found);
    else
        multilevel_lookup(domain, address, &found);
    return plb_fill(mondrian->plb, mondrian->domain, address, &found);
}

/* A sidecar has missed, and takes the segment of an address from the PLB's entry. */
HOT const Segment *mondrian_reload(Mondrian *mondrian, Segment *sidecar, const SegmentList *entry,
                                   i64 address) {
    mondrian->plb_lookups++;
    const Segment *segment = entry->each;
    while (address >= segment->end)
        segment++;
    if (mondrian->sidecar_count)
        *sidecar = *segment;
    return segment;
}

/* The C library's registers are negative, and so count back from the last sidecar. */
static Segment *sidecar_of(Mondrian *mondrian, i64 reg) {
    i64 count = (i64)mondrian->sidecar_count;
    if (!(count & (count - 1)))
        return &mondrian->quick[reg & mondrian->quick_mask];
    return &mondrian->sidecars[(reg % count + count) % count];
}

static const Segment *segment_at(Cpu *cpu, u64 address, i64 reg) {
    Mondrian *mondrian = cpu->scheme;
    Segment *sidecar = sidecar_of(mondrian, reg);
    if (covers(sidecar->start, sidecar->end, address, 1))
        return sidecar;
    return mondrian_reload(mondrian, sidecar, mondrian_entry_at(cpu, (i64)address), (i64)address);
}

HOT Answer mondrian_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    Mondrian *mondrian = cpu->scheme;
    mondrian->checks++;
    if (address >= MONDRIAN_LIMIT)
        return refuse("it is beyond the 32 bits of the tables");
    const Segment *segment = segment_at(cpu, address, reg);
    if (!segment->permission)
        return refuse("the domain has no permission for that word");
    if (segment->permission < access)
        return refuse("its segment is read-only");
    mondrian->seamed += segment->end % WORD_SIZE && segment->end - address < size;
    return (Answer){segment->start, segment->end, segment->shift};
}

static void clear_sidecars(Mondrian *mondrian, MondrianCore *core) {
    memset(core->sidecars, 0, mondrian->sidecar_count * sizeof(Segment));
}

/* Every core that has run the domain must flush. A stale refusal could wait until it is met, so
 * only a lost permission interrupts them, and then not if a move has stopped them already. */
static void flush_cores(Cpu *cpu, u32 domain, Change change, bool is_lost) {
    Mondrian *mondrian = cpu->scheme;
    Bus *bus = cpu->bus;
    u64 reached = bus_cores_of(cpu, domain) | 1ULL << bus->core;
    for (u32 number = 0; number < bus->cores; number++) {
        if (!(reached >> number & 1))
            continue;
        plb_flush(&mondrian->cores[number].plb, domain, change.start, change.end);
        clear_sidecars(mondrian, &mondrian->cores[number]);
        mondrian->plb_flushes += number != bus->core;
        bus->interrupts += number != bus->core && is_lost && !bus->stops;
    }
}

void mondrian_permit(Cpu *cpu, u32 number, u64 start, u64 end, Access permission, i64 shift) {
    Permissions *domain = mondrian_domain(cpu, number);
    end = min(end, MONDRIAN_LIMIT);
    if (start >= end)
        return;
    mondrian_catch_up(cpu);
    close_pages(&cpu->bus->open, start, end);
    bool is_lost = cpu->bus->cores > 1 && ranges_greatest(&domain->bytes, start, end) > permission;
    Change change = supervisor_set(domain, start, end, permission, shift);
    if (domain->kind == SORTED_TABLE)
        sorted_update(domain, change.start, change.end);
    else
        multilevel_update(domain, change);
    flush_cores(cpu, number, change, is_lost);
}

void mondrian_switch(Cpu *cpu, u32 domain, bool accelerator) {
    Mondrian *mondrian = cpu->scheme;
    mondrian_catch_up(cpu);
    close_all_pages(&cpu->bus->open);
    MondrianCore *core = &mondrian->cores[cpu->bus->core];
    if (core->domain != domain || mondrian->plb == &core->plb)
        clear_sidecars(mondrian, core);
    mondrian->domain = core->domain = domain;
    mondrian->plb = &core->plb;
    mondrian->sidecars = core->sidecars;
    bool has_mask = mondrian->quick_mask + 1 == mondrian->sidecar_count;
    mondrian->quick = has_mask ? core->sidecars : core->sidecars + mondrian->sidecar_count;
}
