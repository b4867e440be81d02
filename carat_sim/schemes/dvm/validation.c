/* Devirtualized memory (DVM section 4): most memory is at its own address, so just validate it.
 *
 * The accelerator has no TLB, and validates every access. The CPU keeps its TLBs (section 7), and
 * validates only when they miss. Each validation is counted by its outcome, and backend.py works
 * out the other counters from those. */
#include "hardware/translation/mmus.h"

enum { PAGES_PER_WORD = 32 };

/* By how many look-ups it took, by whether it was translated, and by its kind. */
typedef u64 Outcomes[5][2][3];

typedef struct {
    Cache bitmap_cache;
    Outcomes outcomes;
} Validator;

/* With permission entries, each walker's cache is an AVC. */
typedef struct {
    Validator *validators; /* one beside each MMU */
    bool has_bitmap;
    Numbered bitmaps;
    Tlb *fallback; /* the accelerator's, for pages that the bitmap does not allow */
} Dvm;

static Validator *validator_in_use(Cpu *cpu) {
    Dvm *dvm = cpu->scheme;
    return &dvm->validators[mmu_number(cpu->bus->mmus)];
}

/* Two bits for each page of physical memory. 00 means that it is not at its own address. */
u64 dvm_bitmap(Cpu *cpu, u32 domain) {
    Dvm *dvm = cpu->scheme;
    u64 *bitmap = state_nth(cpu->state, &dvm->bitmaps, domain, sizeof *bitmap);
    u64 words = round_up(cpu->memory.size / PAGE, PAGES_PER_WORD) / PAGES_PER_WORD;
    if (!*bitmap)
        *bitmap = tables_allocate(cpu->bus->mmus->table->memory, 8 * words);
    return *bitmap;
}

static void mark_pages(Cpu *cpu, u32 domain, u64 first, u64 last, Access permission) {
    Dvm *dvm = cpu->scheme;
    TableMemory *memory = cpu->bus->mmus->table->memory;
    u64 bitmap = dvm_bitmap(cpu, domain);
    for (u64 page = first; page < last;) {
        u64 word = page / PAGES_PER_WORD;
        u64 bits = read_entry(memory, bitmap + 8 * word, 8, UPDATE_REFS);
        for (; page < last && page / PAGES_PER_WORD == word; page++) {
            u64 place = 2 * (page % PAGES_PER_WORD);
            bits = (bits & ~(3ULL << place)) | (u64)permission << place;
        }
        write_entry(memory, bitmap + 8 * word, 8, bits);
        for (Validator *each = dvm->validators; each <= dvm->validators + cpu->bus->cores; each++)
            cache_discard(&each->bitmap_cache, cache_peek(&each->bitmap_cache, domain, word));
    }
}

/* Walk the table of permission entries, through the AVC. */
Mapping dvm_validate_by_entries(Cpu *cpu, u64 address, Access access) {
    Mapping mapping = mmus_walk(cpu, address, access);
    u32 lookups = cpu->bus->mmus->in_use->walker->step_count;
    bool is_translated = !mapping.permission || mapping.shift;
    validator_in_use(cpu)->outcomes[lookups][is_translated][access]++;
    return mapping;
}

static Mapping translate_as_usual(Cpu *cpu, u64 address, Access access) {
    Dvm *dvm = cpu->scheme;
    Mmus *mmus = cpu->bus->mmus;
    if (mmu_number(mmus) < cpu->bus->cores) /* a core's TLBs have just missed */
        return mmus_walk(cpu, address, access);
    const Translation *found = tlb_lookup(dvm->fallback, mmus->domain, address);
    if (found)
        return found->mapping;
    Mapping page = mmus_walk(cpu, address, access);
    if (page.permission)
        tlb_fill(dvm->fallback, mmus->domain, address, page);
    return page;
}

Mapping dvm_validate_by_bitmap(Cpu *cpu, u64 address, Access access) {
    Mmus *mmus = cpu->bus->mmus;
    TableMemory *memory = mmus->table->memory;
    Validator *validator = validator_in_use(cpu);
    bool is_in_bitmap = address < cpu->memory.size;
    Mapping page = {round_down(address, PAGE), round_down(address, PAGE) + PAGE};
    if (is_in_bitmap) {
        u64 word = address / PAGE / PAGES_PER_WORD;
        u64 slot = dvm_bitmap(cpu, mmus->domain) + 8 * word;
        if (!cache_access(&validator->bitmap_cache, mmus->domain, word))
            count_references(memory, mmus->in_use->walker->kind, slot, 8, 1);
        u64 bits = peek_entry(memory, slot, 8);
        page.permission = bits >> 2 * (address / PAGE % PAGES_PER_WORD) & 3;
    }
    validator->outcomes[is_in_bitmap][!page.permission][access]++;
    return page.permission ? page : translate_as_usual(cpu, address, access);
}

void dvm_permit(Cpu *cpu, u32 domain, u64 start, u64 end, Access permission, i64 shift) {
    Dvm *dvm = cpu->scheme;
    mmus_permit(cpu, domain, start, end, permission, shift);
    if (dvm->has_bitmap) {
        tlb_shoot_down(dvm->fallback, domain, start, end);
        u64 last = min(end, cpu->memory.size) / PAGE;
        mark_pages(cpu, domain, start / PAGE, last, shift ? NONE : permission);
    }
}
