/* Devirtualized memory (DVM section 4): most memory is at its own address, so just validate it.
 *
 * The accelerator has no TLB, and validates every access. The CPU keeps its TLBs (section 7), and
 * validates only when they miss. Each validation is counted by its outcome, and backend.py works
 * out the other counters from those. */
#include "schemes/paging/paging.h"

enum { PAGES_PER_WORD = 32 };

/* By how many look-ups it took, by whether it was translated, and by its kind. */
typedef u64 Outcomes[5][2][3];

typedef struct {
    Cache bitmap_cache;
    Outcomes outcomes;
} Validator;

typedef struct {
    Paging paging; /* with permission entries, each walker's cache is an AVC */
    Validator validators[2];
    bool has_bitmap;
    Numbered bitmaps;
    Mmu fallback; /* the accelerator's, for pages that the bitmap does not allow */
} Dvm;

static Validator *validator_in_use(Dvm *dvm) {
    return &dvm->validators[dvm->paging.mmu != dvm->paging.mmus];
}

/* Two bits for each page of physical memory. 00 means that it is not at its own address. */
u64 dvm_bitmap(Cpu *cpu, u32 domain) {
    Dvm *dvm = cpu->scheme;
    u64 *bitmap = state_nth(cpu->state, &dvm->bitmaps, domain, sizeof *bitmap);
    u64 words = round_up(cpu->memory.size / PAGE, PAGES_PER_WORD) / PAGES_PER_WORD;
    if (!*bitmap)
        *bitmap = tables_allocate(dvm->paging.model.memory, 8 * words);
    return *bitmap;
}

static void mark_pages(Cpu *cpu, u32 domain, u64 first, u64 last, Access permission) {
    Dvm *dvm = cpu->scheme;
    TableMemory *memory = dvm->paging.model.memory;
    u64 bitmap = dvm_bitmap(cpu, domain);
    for (u64 page = first; page < last;) {
        u64 word = page / PAGES_PER_WORD;
        u64 bits = read_entry(memory, bitmap + 8 * word, 8, UPDATE_REFS);
        for (; page < last && page / PAGES_PER_WORD == word; page++) {
            u64 place = 2 * (page % PAGES_PER_WORD);
            bits = (bits & ~(3ULL << place)) | (u64)permission << place;
        }
        write_entry(memory, bitmap + 8 * word, 8, bits);
        for (Validator *each = dvm->validators; each < dvm->validators + 2; each++)
            cache_discard(&each->bitmap_cache, cache_peek(&each->bitmap_cache, domain, word));
    }
}

/* Walk the table of permission entries, through the AVC. */
Mapping dvm_validate_by_entries(Cpu *cpu, PageTable *table, u64 address, Access access) {
    Dvm *dvm = cpu->scheme;
    Walker *walker = &dvm->paging.mmu->walker;
    Mapping mapping = walk(walker, table, address);
    u32 lookups = address < ADDRESS_LIMIT ? walker->step_count : 0;
    bool is_translated = !mapping.permission || mapping.shift;
    validator_in_use(dvm)->outcomes[lookups][is_translated][access]++;
    return mapping;
}

static Mapping translate_as_usual(Dvm *dvm, PageTable *table, u64 address) {
    if (dvm->paging.mmu == dvm->paging.mmus) /* the CPU's TLBs have just missed */
        return walk(&dvm->paging.mmu->walker, table, address);
    Translation *found = mmu_lookup(&dvm->fallback, dvm->paging.domain, address);
    if (found)
        return found->mapping;
    Mapping page = walk(&dvm->fallback.walker, table, address);
    if (page.permission)
        mmu_fill(&dvm->fallback, dvm->paging.domain, address, page);
    return page;
}

Mapping dvm_validate_by_bitmap(Cpu *cpu, PageTable *table, u64 address, Access access) {
    Dvm *dvm = cpu->scheme;
    Validator *validator = validator_in_use(dvm);
    bool is_in_bitmap = address < cpu->memory.size;
    Mapping page = {round_down(address, PAGE), round_down(address, PAGE) + PAGE};
    if (is_in_bitmap) {
        u64 word = address / PAGE / PAGES_PER_WORD;
        u64 slot = dvm_bitmap(cpu, dvm->paging.domain) + 8 * word;
        if (!cache_access(&validator->bitmap_cache, dvm->paging.domain, word))
            count_references(table->memory, dvm->paging.mmu->walker.kind, slot, 8, 1);
        u64 bits = peek_entry(table->memory, slot, 8);
        page.permission = bits >> 2 * (address / PAGE % PAGES_PER_WORD) & 3;
    }
    validator->outcomes[is_in_bitmap][!page.permission][access]++;
    return page.permission ? page : translate_as_usual(dvm, table, address);
}

Answer dvm_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    return paging_check(cpu, address, size, access, reg);
}

void dvm_permit(Cpu *cpu, u32 domain, u64 start, u64 end, Access permission, i64 shift) {
    Dvm *dvm = cpu->scheme;
    paging_permit(cpu, domain, start, end, permission, shift);
    if (dvm->has_bitmap) {
        mmu_shoot_down(&dvm->fallback, domain, start, end);
        u64 last = min(end, cpu->memory.size) / PAGE;
        mark_pages(cpu, domain, start / PAGE, last, shift ? NONE : permission);
    }
}

void dvm_switch(Cpu *cpu, u32 domain, bool accelerator) {
    paging_switch(cpu, domain, accelerator);
}
