/* See open_pages.h. */
#include "protection/bus.h"

void close_all_pages(OpenPages *open) {
    open->version += 1ULL << 54;
    if (!open->version)
        memset(open->pages, 0, sizeof open->pages);
}

void close_pages(OpenPages *open, u64 start, u64 end) {
    if (end - start > 256ULL * PAGE) {
        close_all_pages(open);
        return;
    }
    for (u64 page = start / PAGE; page * PAGE < end; page++)
        open->pages[page % OPEN_PAGES].tag = 0;
}

SHORTCUT u64 logging_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    OpenPages *open = &cpu->bus->open;
    const OpenPage *page = open_page(open, address, size, access);
    if (!page)
        return NOWHERE;
    u64 logged = open->logged;
    if (logged == LOG_LENGTH)
        return NOWHERE;
    u64 at = address + page->shift;
    open->log[logged] = address | (u64)(access == WRITE) << 47 | size << 48 | (u64)reg << 52;
    open->logged = logged + 1;
    return at;
}
