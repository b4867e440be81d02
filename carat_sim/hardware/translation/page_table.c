/* The page walker, and the rest of what the formats of page table share. */
#include "hardware/translation/page_table.h"

HOT Mapping page_table_walk(PageTable *table, Walker *walker, u32 domain, u64 address) {
    walker->walks++;
    walker->step_count = 0;
    return table->walk(table, walker, domain, address);
}

void page_table_set(PageTable *table, u32 domain, Mapping change) {
    table->was_visible = false;
    change.end = min(change.end, table->limit);
    table->set(table, domain, change);
}

/* A domain's top table. It is made when it is first needed. */
HOT u64 page_table_root(PageTable *table, u32 domain) {
    u64 *root = state_nth(table->memory->state, &table->roots, domain, sizeof *root);
    if (!*root)
        *root = tables_allocate(table->memory, 8ULL << table->index_bits);
    return *root;
}

/* One step of a walk. Leaves are kept out of the cache, as the TLB has those. */
HOT u64 walker_read(Walker *walker, PageTable *table, u64 slot, u32 level, bool is_leaf) {
    if (table->locate)
        table->locate(table->owner, walker, slot);
    bool is_kept = !is_leaf || walker->keeps_leaves;
    bool did_hit = is_kept && cache_access(&walker->cache, 0, slot / WALK_BLOCK);
    if (!is_kept)
        count_references(table->memory, walker->kind, slot, 8, 1);
    else if (!did_hit)
        count_references(table->memory, walker->kind, round_down(slot, WALK_BLOCK), WALK_BLOCK, 1);
    u64 entry = peek_entry(table->memory, slot, 8);
    if (walker->step_count < MOST_STEPS)
        walker->steps[walker->step_count++] = (WalkStep){table, slot, entry, level, did_hit};
    return entry;
}

void page_table_uncache(PageTable *table, u64 slot) {
    for (u32 i = 0; i < table->walker_count; i++) {
        Cache *cache = &table->walkers[i]->cache;
        cache_discard(cache, cache_peek(cache, 0, slot / WALK_BLOCK));
    }
}
