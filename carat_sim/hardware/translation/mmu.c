/* A memory-management unit: TLBs, whose entries are tagged with their domain, and a page walker. */
#include "hardware/translation/mmu.h"

/* A domain's table. It is made on first use, like the model. */
HOT PageTable *page_table_of(Cpu *cpu, Numbered *tables, const PageTable *model, u32 domain) {
    PageTable *table = state_nth(cpu->state, tables, domain, sizeof *table);
    if (!table->root) {
        *table = *model;
        table->root = tables_allocate(table->memory, PAGE);
    }
    return table;
}

/* Returns whether the entry was in the walker's cache. */
HOT static inline bool fetch_entry(Walker *walker, TableMemory *memory, u64 slot, u32 level) {
    if (level == 1 && !walker->keeps_leaves) { /* they would crowd out the upper levels */
        count_references(memory, walker->kind, slot, 8, 1);
        return false;
    }
    if (cache_access(&walker->cache, 0, slot / WALK_BLOCK))
        return true;
    count_references(memory, walker->kind, round_down(slot, WALK_BLOCK), WALK_BLOCK, 1);
    return false;
}

Mapping walk(Walker *walker, PageTable *table, u64 address) {
    if (address >= ADDRESS_LIMIT)
        return (Mapping){0};
    walker->step_count = 0;
    u64 base = table->root;
#pragma unroll
    for (u32 level = LEVELS; level; level--) {
        u64 slot = slot_of(base, level, address);
        bool did_hit = fetch_entry(walker, table->memory, slot, level);
        u64 entry = peek_entry(table->memory, slot, 8);
        walker->steps[walker->step_count++] = (WalkStep){slot, entry, did_hit};
        if (!is_table(entry, level))
            return page_decode(entry, level, address);
        base = entry & FRAME_BITS;
    }
    return (Mapping){0};
}

/* Each domain has two spaces of keys, for its small pages and its large ones. */
static inline u64 space_of(u32 domain, u64 page_size) {
    return page_size > PAGE ? 2ULL * domain + 1 : 2ULL * domain;
}

HOT static inline Translation *tlb_lookup(Tlb *tlb, u64 large_page, u32 domain, u64 address) {
    Cache *cache = &tlb->cache;
    cache->lookups++;
    Way *way = NULL;
    if (address < ADDRESS_LIMIT) {
        way = cache_find(cache, space_of(domain, PAGE), address / PAGE);
        if (!way && large_page > PAGE)
            way = cache_find(cache, space_of(domain, large_page), address / large_page);
    }
    cache->misses += !way;
    return way ? &tlb->translations[way - cache->ways] : NULL;
}

HOT static inline Translation *tlb_fill(Tlb *tlb, u32 domain, Mapping page) {
    u64 size = page.end - page.start;
    Way *way = cache_fill(&tlb->cache, space_of(domain, size), page.start >> __builtin_ctzll(size));
    Translation *translation = &tlb->translations[way - tlb->cache.ways];
    *translation = (Translation){page, way, domain};
    return translation;
}

/* The first TLB's entry for an address, or NULL if every level misses. */
HOT Translation *mmu_lookup(Mmu *mmu, u32 domain, u64 address) {
    if (!mmu->levels)
        return NULL;
    Translation *found = tlb_lookup(&mmu->tlbs[0], mmu->large_page, domain, address);
    if (found || mmu->levels == 1)
        return found;
    found = tlb_lookup(&mmu->tlbs[1], mmu->large_page, domain, address);
    return found ? tlb_fill(&mmu->tlbs[0], domain, found->mapping) : NULL;
}

/* Put what a walk has found in every level. Returns the first TLB's entry. */
HOT Translation *mmu_fill(Mmu *mmu, u32 domain, u64 address, Mapping page) {
    if (page.end - page.start != mmu->large_page) { /* what is left of a split one is small pages */
        page.start = round_down(address, PAGE);
        page.end = page.start + PAGE;
    }
    if (mmu->levels > 1)
        tlb_fill(&mmu->tlbs[1], domain, page);
    return tlb_fill(&mmu->tlbs[0], domain, page);
}

void mmu_shoot_down(Mmu *mmu, u32 domain, u64 start, u64 end) {
    for (Tlb *tlb = mmu->tlbs; tlb < mmu->tlbs + mmu->levels; tlb++) {
        for (u64 i = 0; i < tlb->cache.sets * tlb->cache.ways_per_set; i++) {
            Translation *each = &tlb->translations[i];
            if (each->domain == domain && start < each->mapping.end && each->mapping.start < end) {
                cache_discard(&tlb->cache, &tlb->cache.ways[i]);
                *each = (Translation){0};
            }
        }
    }
}
