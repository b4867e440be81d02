/* Quicker ways to the answers and the counts of guards.c. Nothing here is part of the model.
 *
 * Each guard has a hint: the region that it found last. Where a search changes no count, a byte for
 * each page also says what the regions allow in all of it. */
#include "schemes/carat/guards.h"

SHORTCUT u64 carat_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 guard) {
    Carat *carat = cpu->scheme;
    const Range *region = carat->hints[guard & carat->hint_mask];
    bool permits = access == READ || region->value == WRITE;
    return covers(region->start, region->end, address, size) && permits ? address : NOWHERE;
}

/* The same, when the data caches are to see each search. */
SHORTCUT u64 carat_probing_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 guard) {
    Carat *carat = cpu->scheme;
    u64 at = carat_shortcut(cpu, address, size, access, guard);
    if (at != NOWHERE)
        carat->probe_list(cpu, carat->hints[guard & carat->hint_mask]);
    return at;
}

/* The same, when there is a byte for each page. */
SHORTCUT u64 carat_paged_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 guard) {
    return carat_shortcut(cpu, address, size, access, guard);
}

static Range *find_region(Cpu *cpu, Carat *carat, u64 address, Range **hint) {
    if (covers((*hint)->start, (*hint)->end, address, 1))
        return *hint;
    if (!carat->hints_by_address || cpu->bus->domain != 1)
        return ranges_at(carat->regions, address);
    Range **second = &carat->hints_by_address[address / (2ULL * GRAIN) % ADDRESS_HINTS];
    return ranges_hinted(carat->regions, second, address);
}

static void note_page(Cpu *cpu, Carat *carat, u64 page, const Range *region) {
    if (!covers(region->start, region->end, page * PAGE, PAGE) || page >= cpu->memory.size / PAGE)
        return;
    cpu->allowed[page] = region->value;
    carat->known = (Run){min(carat->known.start, page), max(carat->known.end, page + 1)};
}

Answer carat_quick_check(Cpu *cpu, u64 address, u64 size, Access access, i64 guard) {
    Carat *carat = cpu->scheme;
    Range **hint = &carat->hints[guard & carat->hint_mask];
    Range *region = find_region(cpu, carat, address, hint);
    Answer answer = carat_check_region(cpu, region, access);
    if (answer.refusal)
        return answer;
    *hint = region;
    if (cpu->allowed)
        note_page(cpu, carat, address / PAGE, region);
    return answer;
}

/* The permissions of [start, end) have changed. A hint is the region itself, and so has too. */
void carat_forget_range(Cpu *cpu, u64 start, u64 end) {
    Carat *carat = cpu->scheme;
    if (carat->form != SEARCH) /* the one hint stands for a bounds register, which is now empty */
        carat->hints[0] = &carat->nothing;
    u64 first = max(start / PAGE, carat->known.start);
    u64 last = min(end / PAGE + 1, carat->known.end);
    if (first < last)
        memset(cpu->allowed + first, NONE, last - first);
}

/* Another domain is about to be used. */
void carat_forget_hints(Cpu *cpu) {
    Carat *carat = cpu->scheme;
    for (u64 i = 0; i < GUARD_HINTS; i++)
        carat->hints[i] = &carat->nothing;
    carat_forget_range(cpu, 0, EVERYTHING);
    carat->known = (Run){EVERYTHING, 0};
}
