/* Devirtualized memory (DVM section 4): most memory is at its own address, so just validate it.
 *
 * Each access is counted by its outcome, and backend.py works out the other counters from those.
 * While no cache changes, an access to the same page has the same outcome, so it is remembered. */
#include "protection/paging/mmu.h"

enum { PAGES_PER_WORD = 32, RECENT_PAGES = 1 << 14 };

/* By how many look-ups it took, by whether it was translated, and by its kind. */
typedef u64 Outcomes[5][2][3];

typedef struct {
    Mmu mmu; /* only the bitmap variant has a TLB; otherwise the walker's cache is the AVC */
    Cache bitmap_cache;
    Outcomes outcomes;
} Validator;

typedef struct {
    u64 tag; /* its page, and the version that it holds in */
    u64 shift;
    u64 *outcome;
    Access permission;
} RecentPage;

typedef struct {
    u64 version; /* in a tag's top bits */
    RecentPage recent[RECENT_PAGES];
    u64 repeated;   /* the address of the last access, if that was not really walked for */
    bool remembers; /* not under LRU, where even a hit changes a cache */
    bool has_bitmap;
    Validator validators[2];
    Validator *validator;
    PageTable model;
    Numbered tables, bitmaps;
    u32 domain;
    u64 shootdowns;
} Dvm;

/* Large arrays lie a power of two apart, so the high bits must help to choose. */
static inline RecentPage *recent_page(Dvm *dvm, u64 address) {
    u64 page = address / PAGE;
    return &dvm->recent[(page ^ page >> 8) % RECENT_PAGES];
}

static void forget_pages(Dvm *dvm) {
    dvm->version += 1ULL << 52;
    if (!dvm->version) {
        memset(dvm->recent, 0, sizeof dvm->recent);
        dvm->version = 1ULL << 52;
    }
}

/* Show the walk that the last access would have made. Every step of it would have hit. */
void dvm_recall_walk(Cpu *cpu) {
    Dvm *dvm = cpu->scheme;
    if (dvm->repeated && !dvm->has_bitmap) {
        Walker *walker = &dvm->validator->mmu.walker;
        walk(walker, page_table_of(cpu, &dvm->tables, &dvm->model, dvm->domain), dvm->repeated);
    }
    dvm->repeated = 0;
}

/* Two bits for each page of physical memory. 00 means that it is not at its own address. */
u64 dvm_bitmap(Cpu *cpu, u32 domain) {
    Dvm *dvm = cpu->scheme;
    u64 *bitmap = state_nth(cpu->state, &dvm->bitmaps, domain, sizeof *bitmap);
    u64 words = round_up(cpu->memory.size / PAGE, PAGES_PER_WORD) / PAGES_PER_WORD;
    if (!*bitmap)
        *bitmap = tables_allocate(dvm->model.memory, 8 * words);
    return *bitmap;
}

static void mark_pages(Cpu *cpu, u32 domain, u64 first, u64 last, Access permission) {
    Dvm *dvm = cpu->scheme;
    u64 bitmap = dvm_bitmap(cpu, domain);
    for (u64 page = first; page < last;) {
        u64 word = page / PAGES_PER_WORD;
        u64 bits = read_entry(dvm->model.memory, bitmap + 8 * word, 8, UPDATE_REFS);
        for (; page < last && page / PAGES_PER_WORD == word; page++) {
            u64 place = 2 * (page % PAGES_PER_WORD);
            bits = (bits & ~(3ULL << place)) | (u64)permission << place;
        }
        write_entry(dvm->model.memory, bitmap + 8 * word, 8, bits);
        for (Validator *each = dvm->validators; each < dvm->validators + 2; each++)
            cache_discard(&each->bitmap_cache, cache_peek(&each->bitmap_cache, domain, word));
    }
}

void dvm_permit(Cpu *cpu, u32 domain, u64 start, u64 end, Access permission, i64 shift) {
    Dvm *dvm = cpu->scheme;
    dvm_recall_walk(cpu);
    PageTable *table = page_table_of(cpu, &dvm->tables, &dvm->model, domain);
    if (dvm->has_bitmap)
        dvm_bitmap(cpu, domain);
    page_table_set(table, start, end, permission, shift);
    dvm->shootdowns += table->was_visible;
    if (dvm->has_bitmap) {
        mmu_shoot_down(&dvm->validators[0].mmu, domain, start, end);
        mmu_shoot_down(&dvm->validators[1].mmu, domain, start, end);
        u64 last = min(end, cpu->memory.size) / PAGE;
        mark_pages(cpu, domain, start / PAGE, last, shift ? NONE : permission);
    }
    forget_pages(dvm);
}

void dvm_switch(Cpu *cpu, u32 domain, bool accelerator) {
    Dvm *dvm = cpu->scheme;
    dvm_recall_walk(cpu);
    dvm->domain = domain;
    dvm->validator = &dvm->validators[accelerator];
    forget_pages(dvm);
}

/* Walk the table of permission entries, through the AVC. */
static Mapping validate_by_entries(Dvm *dvm, PageTable *table, u64 address, u64 **outcome) {
    Walker *walker = &dvm->validator->mmu.walker;
    Mapping mapping = walk(walker, table, address);
    u32 lookups = address < ADDRESS_LIMIT ? walker->step_count : 0;
    bool is_translated = !mapping.permission || mapping.shift;
    *outcome = dvm->validator->outcomes[lookups][is_translated];
    return mapping;
}

static Mapping validate_by_bitmap(Cpu *cpu, PageTable *table, u64 address, u64 **outcome) {
    Dvm *dvm = cpu->scheme;
    Validator *validator = dvm->validator;
    bool is_in_bitmap = address < cpu->memory.size;
    Mapping page = {round_down(address, PAGE), round_down(address, PAGE) + PAGE};
    if (is_in_bitmap) {
        u64 word = address / PAGE / PAGES_PER_WORD;
        u64 slot = dvm_bitmap(cpu, dvm->domain) + 8 * word;
        if (!cache_access(&validator->bitmap_cache, dvm->domain, word))
            count_references(table->memory, validator->mmu.walker.kind, slot, 8, 1);
        u64 bits = peek_entry(table->memory, slot, 8);
        page.permission = bits >> 2 * (address / PAGE % PAGES_PER_WORD) & 3;
    }
    *outcome = validator->outcomes[is_in_bitmap][!page.permission];
    if (page.permission)
        return page;
    Translation *found = mmu_translate(&validator->mmu, table, dvm->domain, address);
    return found ? found->mapping : page;
}

static u64 cache_changes(const Validator *validator) {
    const Mmu *mmu = &validator->mmu;
    return mmu->walker.cache.changes + mmu->tlbs[0].cache.changes + validator->bitmap_cache.changes;
}

Answer dvm_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    Dvm *dvm = cpu->scheme;
    PageTable *table = page_table_of(cpu, &dvm->tables, &dvm->model, dvm->domain);
    if (address >= ADDRESS_LIMIT) /* which is not walked for */
        dvm_recall_walk(cpu);
    dvm->repeated = 0;
    u64 changes = cache_changes(dvm->validator);
    u64 *outcome;
    Mapping mapping = dvm->has_bitmap ? validate_by_bitmap(cpu, table, address, &outcome)
                                      : validate_by_entries(dvm, table, address, &outcome);
    outcome[access]++;
    if (cache_changes(dvm->validator) != changes) {
        forget_pages(dvm);
    } else if (dvm->remembers && mapping.permission) {
        *recent_page(dvm, address) =
            (RecentPage){dvm->version | address / PAGE, mapping.shift, outcome, mapping.permission};
    }
    return answer_from(mapping, access);
}

SHORTCUT u64 dvm_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    Dvm *dvm = cpu->scheme;
    const RecentPage *recent = recent_page(dvm, address);
    if (recent->tag != (dvm->version | (address + size - 1) / PAGE))
        return NOWHERE;
    if (access == WRITE && recent->permission != WRITE)
        return NOWHERE;
    u64 at = address + recent->shift;
    recent->outcome[access]++;
    dvm->repeated = address;
    return at;
}
