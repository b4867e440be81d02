#pragma once
#include "hardware/bus.h"
#include "hardware/translation/page_table.h"

typedef struct {
    u64 slot, entry;
    bool did_hit;
} WalkStep;

/* Walks a page table through a cache of its blocks, which are tagged by physical address. */
typedef struct {
    Cache cache;
    bool keeps_leaves;
    Reference kind;
    u32 step_count; /* of the last walk */
    WalkStep steps[LEVELS];
} Walker;

/* What a way of a TLB holds. */
typedef struct {
    Mapping mapping;
    Way *way;
    u32 domain;
} Translation;

typedef struct {
    Cache cache;
    Translation *translations;
} Tlb;

/* Up to two levels of TLB, in front of a walker. */
typedef struct {
    Tlb tlbs[2];
    u32 levels;
    u64 large_page;
    Walker walker;
} Mmu;

Mapping walk(Walker *walker, PageTable *table, u64 address);
Translation *mmu_lookup(Mmu *mmu, u32 domain, u64 address);
Translation *mmu_fill(Mmu *mmu, u32 domain, u64 address, Mapping page);
void mmu_shoot_down(Mmu *mmu, u32 domain, u64 start, u64 end);
PageTable *page_table_of(Cpu *cpu, Numbered *tables, const PageTable *model, u32 domain);

static inline Answer answer_from(Mapping mapping, Access access) {
    if (mapping.permission < access)
        return refuse(mapping.permission ? "its page is read-only" : "its page is not mapped");
    return (Answer){mapping.start, mapping.end, mapping.shift};
}
