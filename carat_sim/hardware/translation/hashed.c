/* The hashed page table: one table for all processes, whose size goes by the memory and not by the
 * addresses. A page's number picks a bucket, which leads to a chain of entries.
 *
 *   a bucket   | address of the first entry, or 0 |
 *   an entry   | frame, and permission in bits 1..0 | page | domain | address of the next, or 0 |
 *
 * An entry lies within one line, so reading it is one reference. */
#include "hardware/translation/page_table.h"

enum { FRAME_AT = 0, PAGE_AT = 8, DOMAIN_AT = 16, NEXT_AT = 24, HASHED_ENTRY = 32 };
enum { OF_BUCKET = 3, OF_ANOTHER_PAGE = 2, OF_THE_PAGE = 1 }; /* what a step has for its level */

/* Neighbouring pages get neighbouring buckets, and so share lines of the data caches. */
static u64 bucket_of(PageTable *table, u32 domain, u64 page) {
    u64 number = page / table->page;
    u64 hash = number + (number >> table->index_bits) * 0x9E3779B1 + domain * 0x85EBCA6BULL;
    return page_table_root(table, 0) + 8 * (hash & ((1ULL << table->index_bits) - 1));
}

static bool is_entry_for(PageTable *table, u64 entry, u32 domain, u64 page) {
    return peek_entry(table->memory, entry + PAGE_AT, 8) == page &&
           peek_entry(table->memory, entry + DOMAIN_AT, 8) == domain;
}

Mapping hashed_walk(PageTable *table, Walker *walker, u32 domain, u64 address) {
    u64 page = round_down(address, table->page);
    u64 entry = walker_read(walker, table, bucket_of(table, domain, page), OF_BUCKET, true);
    while (entry && !is_entry_for(table, entry, domain, page))
        entry = walker_read(walker, table, entry + NEXT_AT, OF_ANOTHER_PAGE, true);
    if (!entry)
        return (Mapping){0};
    u64 frame = walker_read(walker, table, entry + FRAME_AT, OF_THE_PAGE, true);
    return (Mapping){page, page + table->page, (i64)((frame & ~3ULL) - page), frame & 3};
}

Meaning hashed_explain(const PageTable *table, u64 word, u32 level) {
    if (level == OF_THE_PAGE)
        return (Meaning){TO_FRAME, word & ~3ULL, word & 3};
    return (Meaning){word ? TO_NEXT : ABSENT, word};
}

/* `frame` is 0 to take the page out. A new entry goes at the end of its chain. */
static void set_hashed_page(PageTable *table, u32 domain, u64 page, u64 frame) {
    TableMemory *memory = table->memory;
    u64 link = bucket_of(table, domain, page);
    u64 entry = read_entry(memory, link, 8, UPDATE_REFS);
    while (entry && !is_entry_for(table, entry, domain, page)) {
        link = entry + NEXT_AT;
        entry = read_entry(memory, link, 8, UPDATE_REFS);
    }
    u64 old = entry ? read_entry(memory, entry + FRAME_AT, 8, UPDATE_REFS) : 0;
    if (frame == old)
        return;
    table->was_visible |= old != 0;
    if (!frame) {
        write_entry(memory, link, 8, peek_entry(memory, entry + NEXT_AT, 8));
        tables_free(memory, entry, HASHED_ENTRY);
        return;
    }
    if (!entry) {
        entry = tables_allocate(memory, HASHED_ENTRY);
        write_entry(memory, entry + PAGE_AT, 8, page);
        write_entry(memory, entry + DOMAIN_AT, 8, domain);
        write_entry(memory, link, 8, entry);
    }
    write_entry(memory, entry + FRAME_AT, 8, frame);
}

void hashed_set(PageTable *table, u32 domain, Mapping change) {
    for (u64 page = change.start; page < change.end; page += table->page) {
        u64 frame = change.permission ? (page + change.shift) | change.permission : 0;
        set_hashed_page(table, domain, page, frame);
    }
}
