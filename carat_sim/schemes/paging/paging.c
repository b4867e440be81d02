/* Paging: each access goes through the MMU of the CPU, or through that of the accelerator. */
#include "schemes/paging/paging.h"

/* What a miss in every TLB leads to. */
Mapping paging_walk(Cpu *cpu, u64 address, Access access) {
    Paging *paging = cpu->scheme;
    PageTable *table = page_table_of(cpu, &paging->tables, &paging->model, paging->domain);
    if (paging->validate)
        return paging->validate(cpu, table, address, access);
    return walk(&paging->mmu->walker, table, address);
}

/* The first TLB's entry for an address, which a miss fills. What the TLBs will not hold, such as an
 * absent page, comes in an entry that belongs to no way. */
HOT const Translation *paging_translate(Cpu *cpu, Mmu *mmu, u64 address, Access access) {
    Paging *paging = cpu->scheme;
    const Translation *found = mmu_lookup(mmu, paging->domain, address);
    if (found)
        return found;
    Mapping page = paging_walk(cpu, address, access);
    if (page.permission && mmu->levels)
        return mmu_fill(mmu, paging->domain, address, page);
    paging->walked.mapping = page;
    return &paging->walked;
}

Answer paging_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    Paging *paging = cpu->scheme;
    return answer_from(paging_translate(cpu, paging->mmu, address, access)->mapping, access);
}

void paging_permit(Cpu *cpu, u32 domain, u64 start, u64 end, Access permission, i64 shift) {
    Paging *paging = cpu->scheme;
    paging_catch_up(cpu);
    close_pages(&cpu->bus->open, start, end);
    PageTable *table = page_table_of(cpu, &paging->tables, &paging->model, domain);
    page_table_set(table, start, end, permission, shift);
    if (table->was_visible) { /* no TLB can hold an absent entry */
        paging->shootdowns++;
        mmu_shoot_down(&paging->mmus[0], domain, start, end);
        mmu_shoot_down(&paging->mmus[1], domain, start, end);
    }
}

void paging_switch(Cpu *cpu, u32 domain, bool accelerator) {
    Paging *paging = cpu->scheme;
    paging_forget_hints(cpu);
    paging->domain = domain;
    paging->mmu = &paging->mmus[accelerator];
}
