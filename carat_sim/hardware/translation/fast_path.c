/* Quicker ways to the answers and the counts of mmus.c. Nothing here is part of the model.
 *
 * A hint finds a page's entry in the first TLB without a search of its set. And native code only
 * logs its accesses to open pages, which the TLBs catch up with later: see open_pages.h. */
#include "hardware/translation/mmus.h"

static inline const Translation **hint_for(Mmus *mmus, u64 address) {
    return &mmus->hints[(address >> mmus->page_bits) % PAGE_HINTS];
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
    const Translation *found = mmus_translate(cpu, mmu, address, access);
    if (found->way)
        *hint_for(cpu->bus->mmus, address) = found;
    return found;
}

SHORTCUT u64 mmus_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    Mmus *mmus = cpu->bus->mmus;
    const Translation *hint = *hint_for(mmus, address);
    if (access == WRITE && hint->mapping.permission != WRITE)
        return NOWHERE;
    u64 at = address + hint->mapping.shift;
    return hits(&mmus->in_use->tlbs[0].cache, hint, address, size) ? at : NOWHERE;
}

HOT static inline void play_log(Cpu *cpu, Mmu *mmu, u64 logged) {
    Mmus *mmus = cpu->bus->mmus;
    const OpenPages *open = &cpu->bus->open;
    for (const u64 *entry = open->log, *end = entry + logged; entry < end; entry++) {
        u64 address = logged_address(*entry);
        if (!hits(&mmu->tlbs[0].cache, *hint_for(mmus, address), address, 1))
            translate_and_hint(cpu, mmu, address, logged_access(*entry));
    }
}

static inline bool is_usual(const Tlb *tlb) {
    const Cache *cache = &tlb->cache;
    bool has_plain_sets = (cache->sets & (cache->sets - 1)) == 0;
    bool has_plain_pages =
        tlb->page_bits == __builtin_ctzll(PAGE) && tlb->large_bits == tlb->page_bits;
    return cache->ways_per_set == USUAL_WAYS && cache->policy == LRU && has_plain_sets &&
           has_plain_pages;
}

/* The same code, compiled for the default MMU. Since it works on a copy, the compiler can see that
 * the shape stays as it was tested, and can keep the counters in registers. */
HOT static inline bool play_log_if_usual(Cpu *cpu, Mmu *mmu, u64 logged) {
    Mmu copy = *mmu;
    if (!is_usual(&copy.tlbs[0]) || !is_usual(&copy.tlbs[1]))
        return false;
    play_log(cpu, &copy, logged);
    mmu->tlbs[0] = copy.tlbs[0];
    mmu->tlbs[1] = copy.tlbs[1];
    return true;
}

APART static void play_any_log(Cpu *cpu, Mmu *mmu, u64 logged) {
    play_log(cpu, mmu, logged);
}

void mmus_catch_up(Cpu *cpu) {
    Mmus *mmus = cpu->bus->mmus;
    u64 logged = cpu->bus->open.logged;
    cpu->bus->open.logged = 0; /* a miss in Python may lead here again */
    if (logged && !play_log_if_usual(cpu, mmus->in_use, logged))
        play_any_log(cpu, mmus->in_use, logged);
}

HOT const Translation *mmus_quick_translate(Cpu *cpu, u64 address, Access access) {
    Mmus *mmus = cpu->bus->mmus;
    if (cpu->bus->open.logged)
        mmus_catch_up(cpu);
    const Translation *hint = *hint_for(mmus, address);
    if (hits(&mmus->in_use->tlbs[0].cache, hint, address, 1))
        return hint;
    return translate_and_hint(cpu, mmus->in_use, address, access);
}

Answer mmus_quick_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    Mapping page = mmus_quick_translate(cpu, address, access)->mapping;
    if (page.permission)
        note_open(cpu, address, page.permission, page.start, page.end, page.shift);
    return answer_from(page, access);
}

/* Another domain, or another MMU, is about to be used. */
void mmus_forget_hints(Cpu *cpu) {
    Mmus *mmus = cpu->bus->mmus;
    mmus_catch_up(cpu);
    close_all_pages(&cpu->bus->open);
    for (u64 i = 0; i < PAGE_HINTS; i++)
        mmus->hints[i] = &mmus->nothing;
}
