/* Address translation: each access goes through the TLBs of its core, and a miss asks the scheme.
 */
#include "hardware/translation/mmus.h"

/* The usual answer to a miss. */
Mapping mmus_walk(Cpu *cpu, u64 address, Access access) {
    Mmus *mmus = cpu->bus->mmus;
    return page_table_walk(mmus->table, mmus->in_use->walker, mmus->domain, address);
}

/* The answer of a scheme that is written in Python. */
Mapping mmus_ask(Cpu *cpu, u64 address, Access access) {
    Mmus *mmus = cpu->bus->mmus;
    mmus->walked.mapping = (Mapping){0};
    mmus->ask(mmus->domain, address, access);
    return mmus->walked.mapping;
}

/* The first TLB's entry for an address, which a miss fills. What it will not hold, such as an
 * absent page, comes in an entry that belongs to no way. */
HOT const Translation *mmus_translate(Cpu *cpu, Mmu *mmu, u64 address, Access access) {
    Mmus *mmus = cpu->bus->mmus;
    const Translation *first = tlb_lookup(&mmu->tlbs[0], mmus->domain, address);
    if (first)
        return first;
    const Translation *second = tlb_lookup(&mmu->tlbs[1], mmus->domain, address);
    Mapping found = second ? second->mapping : mmus->miss(cpu, address, access);
    if (found.permission && !second)
        tlb_fill(&mmu->tlbs[1], mmus->domain, address, found);
    if (found.permission)
        first = tlb_fill(&mmu->tlbs[0], mmus->domain, address, found);
    if (first)
        return first;
    mmus->walked.mapping = found;
    return &mmus->walked;
}

Answer mmus_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    return answer_from(mmus_translate(cpu, cpu->bus->mmus->in_use, address, access)->mapping,
                       access);
}

static void shoot_down_in(Mmu *mmu, u32 domain, u64 start, u64 end) {
    tlb_shoot_down(&mmu->tlbs[0], domain, start, end);
    tlb_shoot_down(&mmu->tlbs[1], domain, start, end);
}

/* Each core that has run the domain must drop its stale entries, and only it can do that. */
void mmus_shoot_down(Cpu *cpu, u32 domain, u64 start, u64 end) {
    Bus *bus = cpu->bus;
    mmus_catch_up(cpu);
    close_pages(&bus->open, start, end);
    u64 reached = bus_cores_of(cpu, domain);
    for (u32 core = 0; core < bus->cores; core++) {
        if (reached >> core & 1)
            shoot_down_in(&bus->mmus->all[core], domain, start, end);
    }
    u64 own = 1ULL << bus->core;
    bus->mmus->shootdowns += !bus->shot_down;
    bus->interrupts += __builtin_popcountll(reached & ~own & ~bus->shot_down);
    if (bus->batches)
        bus->shot_down |= reached | own;
    shoot_down_in(&bus->mmus->all[bus->cores], domain, start, end);
}

void mmus_permit(Cpu *cpu, u32 domain, u64 start, u64 end, Access permission, i64 shift) {
    PageTable *table = cpu->bus->mmus->table;
    mmus_catch_up(cpu);
    page_table_set(table, domain, (Mapping){start, end, shift, permission});
    if (table->was_visible) /* no TLB can hold an absent entry */
        mmus_shoot_down(cpu, domain, start, end);
}

void mmus_switch(Cpu *cpu, u32 domain, bool accelerator) {
    Mmus *mmus = cpu->bus->mmus;
    mmus_forget_hints(cpu);
    mmus->domain = domain;
    mmus->in_use = &mmus->all[accelerator ? cpu->bus->cores : cpu->bus->core];
}
