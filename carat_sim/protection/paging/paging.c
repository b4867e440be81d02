/* Paging: each access goes through the MMU of the CPU, or through that of the accelerator. */
#include "protection/paging/paging.h"

/* The first TLB's entry for an address. If the TLBs miss, the page table is walked and they are
 * filled. What they will not hold, such as an absent page, is returned in no way of theirs. */
HOT const Translation *paging_translate(Cpu *cpu, u64 address, Access access) {
    Paging *paging = cpu->scheme;
    Mmu *mmu = paging->mmu;
    const Translation *found = mmu_lookup(mmu, paging->domain, address);
    if (found)
        return found;
    PageTable *table = page_table_of(cpu, &paging->tables, &paging->model, paging->domain);
    Mapping page = paging->validate ? paging->validate(cpu, table, address, access)
                                    : walk(&mmu->walker, table, address);
    if (page.permission && mmu->levels)
        return mmu_fill(mmu, paging->domain, address, page);
    paging->walked.mapping = page;
    return &paging->walked;
}

Answer paging_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    return answer_from(paging_translate(cpu, address, access)->mapping, access);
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
