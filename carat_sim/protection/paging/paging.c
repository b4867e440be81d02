/* Paging: each access goes through the MMU of the CPU, or through that of the accelerator. */
#include "protection/paging/paging.h"

/* A hit in the first TLB. */
SHORTCUT u64 paging_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    Paging *paging = cpu->scheme;
    const Translation *hint = paging->hints[address / PAGE % PAGE_HINTS];
    const Mapping *page = &hint->mapping;
    if (!covers(page->start, page->end, address, size))
        return NOWHERE;
    if (access == WRITE && page->permission != WRITE)
        return NOWHERE;
    u64 at = address + page->shift;
    *hint->stamp = ++paging->mmu->tlbs[0].cache.lookups;
    return at;
}

HOT static inline Mapping translate(Cpu *cpu, PageTable *table, u64 address, Access access) {
    Paging *paging = cpu->scheme;
    Mmu *mmu = paging->mmu;
    Translation *found = mmu_lookup(mmu, paging->domain, address);
    if (!found) {
        Mapping page = paging->validate ? paging->validate(cpu, table, address, access)
                                        : walk(&mmu->walker, table, address);
        if (!page.permission || !mmu->levels)
            return page;
        found = mmu_fill(mmu, paging->domain, address, page);
    }
    paging->hints[address / PAGE % PAGE_HINTS] = found;
    return found->mapping;
}

/* A hit does what the shortcut does, with the TLB's clock kept in a register. */
void paging_catch_up(Cpu *cpu) {
    Paging *paging = cpu->scheme;
    OpenPages *open = &cpu->bus->open;
    if (!open->logged)
        return;
    PageTable *table = page_table_of(cpu, &paging->tables, &paging->model, paging->domain);
    u64 *lookups = &paging->mmu->tlbs[0].cache.lookups;
    u64 now = *lookups;
    for (const u64 *entry = open->log, *end = entry + open->logged; entry < end; entry++) {
        u64 address = logged_address(*entry);
        const Translation *hint = paging->hints[address / PAGE % PAGE_HINTS];
        if (covers(hint->mapping.start, hint->mapping.end, address, 1)) {
            *hint->stamp = ++now;
            continue;
        }
        *lookups = now;
        translate(cpu, table, address, logged_access(*entry));
        now = *lookups;
    }
    *lookups = now;
    open->logged = 0;
}

HOT Mapping paging_translate(Cpu *cpu, u64 address, Access access) {
    Paging *paging = cpu->scheme;
    paging_catch_up(cpu);
    if (paging_shortcut(cpu, address, 1, READ, 0) != NOWHERE)
        return paging->hints[address / PAGE % PAGE_HINTS]->mapping;
    PageTable *table = page_table_of(cpu, &paging->tables, &paging->model, paging->domain);
    return translate(cpu, table, address, access);
}

Answer paging_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    Mapping page = paging_translate(cpu, address, access);
    if (page.permission)
        note_open(&cpu->bus->open, address, page.permission, page.start, page.end, page.shift);
    return answer_from(page, access);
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
    paging_catch_up(cpu);
    close_all_pages(&cpu->bus->open);
    paging->domain = domain;
    paging->mmu = &paging->mmus[accelerator];
    for (u64 i = 0; i < PAGE_HINTS; i++)
        paging->hints[i] = &paging->nothing;
}
