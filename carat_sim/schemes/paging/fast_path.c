/* Quicker ways to the answers and the counts of paging.c. Nothing here is part of the model.
 *
 * A hint finds a page's entry in the first TLB without a search of its set. And native code only
 * logs its accesses to open pages, which the TLBs catch up with later: see open_pages.h. */
#include "schemes/paging/paging.h"

static inline const Translation **hint_for(Paging *paging, u64 address) {
    return &paging->hints[address / PAGE % PAGE_HINTS];
}

/* If an entry has all of an access, count a look-up that finds it. */
HOT static inline bool hits(Cache *tlb, const Translation *entry, u64 address, u64 size) {
    if (!covers(entry->mapping.start, entry->mapping.end, address, size))
        return false;
    tlb->lookups++;
    cache_hit(tlb, entry->way);
    return true;
}

HOT static inline const Translation *translate_and_hint(Cpu *cpu, Mmu *mmu, u64 address,
                                                        Access access) {
    const Translation *found = paging_translate(cpu, mmu, address, access);
    if (found->way)
        *hint_for(cpu->scheme, address) = found;
    return found;
}

SHORTCUT u64 paging_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    Paging *paging = cpu->scheme;
    const Translation *hint = *hint_for(paging, address);
    if (access == WRITE && hint->mapping.permission != WRITE)
        return NOWHERE;
    u64 at = address + hint->mapping.shift;
    return hits(&paging->mmu->tlbs[0].cache, hint, address, size) ? at : NOWHERE;
}

HOT static inline void play_log(Cpu *cpu, Mmu *mmu) {
    Paging *paging = cpu->scheme;
    const OpenPages *open = &cpu->bus->open;
    for (const u64 *entry = open->log, *end = entry + open->logged; entry < end; entry++) {
        u64 address = logged_address(*entry);
        if (!hits(&mmu->tlbs[0].cache, *hint_for(paging, address), address, 1))
            translate_and_hint(cpu, mmu, address, logged_access(*entry));
    }
}

static inline bool is_usual(const Cache *cache) {
    bool has_plain_sets = (cache->sets & (cache->sets - 1)) == 0;
    return cache->ways_per_set == USUAL_WAYS && cache->policy == LRU && has_plain_sets;
}

/* The same code, compiled for the default MMU. Since it works on a copy, the compiler can see that
 * the shape stays as it was tested, and can keep the counters in registers. */
HOT static inline bool play_log_if_usual(Cpu *cpu, Mmu *mmu) {
    Mmu copy = {{mmu->tlbs[0], mmu->tlbs[1]}, mmu->levels, mmu->large_page};
    bool are_usual = is_usual(&copy.tlbs[0].cache) && is_usual(&copy.tlbs[1].cache);
    if (copy.levels != 2 || copy.large_page != PAGE || !are_usual)
        return false;
    play_log(cpu, &copy);
    mmu->tlbs[0] = copy.tlbs[0];
    mmu->tlbs[1] = copy.tlbs[1];
    return true;
}

APART static void play_any_log(Cpu *cpu, Mmu *mmu) {
    play_log(cpu, mmu);
}

void paging_catch_up(Cpu *cpu) {
    Paging *paging = cpu->scheme;
    if (cpu->bus->open.logged && !play_log_if_usual(cpu, paging->mmu))
        play_any_log(cpu, paging->mmu);
    cpu->bus->open.logged = 0;
}

HOT const Translation *paging_quick_translate(Cpu *cpu, u64 address, Access access) {
    Paging *paging = cpu->scheme;
    if (cpu->bus->open.logged)
        paging_catch_up(cpu);
    const Translation *hint = *hint_for(paging, address);
    if (hits(&paging->mmu->tlbs[0].cache, hint, address, 1))
        return hint;
    return translate_and_hint(cpu, paging->mmu, address, access);
}

Answer paging_quick_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    Mapping page = paging_quick_translate(cpu, address, access)->mapping;
    if (page.permission)
        note_open(cpu, address, page.permission, page.start, page.end, page.shift);
    return answer_from(page, access);
}

/* Another domain, or another MMU, is about to be used. */
void paging_forget_hints(Cpu *cpu) {
    Paging *paging = cpu->scheme;
    paging_catch_up(cpu);
    close_all_pages(&cpu->bus->open);
    for (u64 i = 0; i < PAGE_HINTS; i++)
        paging->hints[i] = &paging->nothing;
}
