/* See open_pages.h. */
#include "hardware/bus.h"

/* An entry that was never used is zeros, which only the first could take for its own page. */
void close_all_pages(OpenPages *open) {
    open->pages[0].tag = CLOSED_PAGE;
    while (open->used_count) {
        u16 index = open->used[--open->used_count];
        open->pages[index].tag = CLOSED_PAGE;
        open->is_used[index] = false;
    }
}

void close_pages(OpenPages *open, u64 start, u64 end) {
    if (end - start > 256ULL * PAGE) {
        close_all_pages(open);
        return;
    }
    for (u64 page = start / PAGE; page * PAGE < end; page++)
        open->pages[page % OPEN_PAGES].tag = CLOSED_PAGE;
}

/* An access has been allowed, by an answer that holds for [start, end). Native code trusts an open
 * page to be a whole frame of Memory. */
HOT void note_open(Cpu *cpu, u64 address, Access access, u64 start, u64 end, u64 shift) {
    OpenPages *open = &cpu->bus->open;
    u64 page = round_down(address, PAGE);
    bool is_frame = shift % PAGE == 0 && is_physical(cpu, page + shift, PAGE);
    if (!is_frame || !covers(start, end, page, PAGE) || open_page_shortcut(cpu, page, 1, access))
        return;
    u64 index = page / PAGE % OPEN_PAGES;
    open->pages[index] = (OpenPage){page | (access == WRITE ? 0 : READ_ONLY_PAGE), shift};
    if (!open->is_used[index])
        open->used[open->used_count++] = index;
    open->is_used[index] = true;
}

SHORTCUT const OpenPage *page_entry_shortcut(const OpenPages *open, u64 address) {
    return &open->pages[address / PAGE % OPEN_PAGES];
}

/* Whether an access of 1, 2, 4 or 8 bytes is aligned, and an entry has its page open to it. */
SHORTCUT bool page_allows_shortcut(const OpenPage *page, u64 address, u64 size, Access access) {
    u64 tag = access == READ ? page->tag & ~(u64)READ_ONLY_PAGE : page->tag;
    return tag == (address & (-PAGE | (size - 1)));
}

SHORTCUT bool open_page_shortcut(Cpu *cpu, u64 address, u64 size, Access access) {
    const OpenPage *page = page_entry_shortcut(&cpu->bus->open, address);
    return page_allows_shortcut(page, address, size, access);
}

/* Add an access to a log that has `logged` so far. */
SHORTCUT void log_shortcut(OpenPages *open, u64 logged, u64 address, u64 size, Access access,
                           i64 reg) {
    open->log[logged] = address | (u64)(access == WRITE) << 47 | size << 48 | (u64)reg << 52;
    open->logged = logged + 1;
}

/* Native code takes these steps one by one: see machine/native/fast_accesses.py. */
SHORTCUT u64 logging_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    OpenPages *open = &cpu->bus->open;
    const OpenPage *page = page_entry_shortcut(open, address);
    if (!page_allows_shortcut(page, address, size, access) || open->logged == LOG_LENGTH)
        return NOWHERE;
    log_shortcut(open, open->logged, address, size, access, reg);
    return address + page->shift;
}
