/* A translation lookaside buffer. Its entries are tagged with their domain, so a switch of process
 * flushes nothing. Each domain has two spaces of keys, for its small pages and its large ones. */
#include "hardware/translation/tlb.h"

/* The entry for an address, or NULL on a miss. */
HOT Translation *tlb_lookup(Tlb *tlb, u32 domain, u64 address) {
    Cache *cache = &tlb->cache;
    if (is_left_out(cache))
        return NULL;
    cache->lookups++;
    Way *way = NULL;
    if (address < ADDRESS_LIMIT) {
        way = cache_find(cache, 2ULL * domain, address >> tlb->page_bits);
        if (!way && tlb->large_bits != tlb->page_bits)
            way = cache_find(cache, 2ULL * domain + 1, address >> tlb->large_bits);
    }
    cache->misses += !way;
    return way ? &tlb->translations[way - cache->ways] : NULL;
}

/* Keep the page of an address that has just missed. Returns its entry, unless the TLB is left out.
 */
HOT Translation *tlb_fill(Tlb *tlb, u32 domain, u64 address, Mapping found) {
    if (is_left_out(&tlb->cache))
        return NULL;
    u64 large = 1ULL << tlb->large_bits;
    bool is_large = tlb->large_bits != tlb->page_bits && found.end - found.start >= large &&
                    covers(found.start, found.end, round_down(address, large), large);
    u32 bits = is_large ? tlb->large_bits : tlb->page_bits;
    found.start = address >> bits << bits;
    found.end = found.start + (1ULL << bits);
    Way *way = cache_fill(&tlb->cache, 2ULL * domain + is_large, address >> bits);
    Translation *translation = &tlb->translations[way - tlb->cache.ways];
    *translation = (Translation){found, way, domain};
    return translation;
}

void tlb_shoot_down(Tlb *tlb, u32 domain, u64 start, u64 end) {
    for (u64 i = 0; i < tlb->cache.sets * tlb->cache.ways_per_set; i++) {
        Translation *each = &tlb->translations[i];
        if (each->domain == domain && start < each->mapping.end && each->mapping.start < end) {
            cache_discard(&tlb->cache, &tlb->cache.ways[i]);
            *each = (Translation){0};
        }
    }
}
