/* See open_pages.h. */
#include "protection/bus.h"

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

/* Whether an access of 1, 2, 4 or 8 bytes is aligned, and its page is open to it. */
SHORTCUT bool open_page_shortcut(Cpu *cpu, u64 address, u64 size, Access access) {
    u64 tag = cpu->bus->open.pages[address / PAGE % OPEN_PAGES].tag;
    if (access == READ)
        tag &= ~(u64)READ_ONLY_PAGE;
    return tag == (address & (-PAGE | (size - 1)));
}

SHORTCUT bool log_has_room_shortcut(Cpu *cpu) {
    return cpu->bus->open.logged != LOG_LENGTH;
}

/* Log an access to an open page, and say where in Memory it is. */
SHORTCUT u64 log_access_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    OpenPages *open = &cpu->bus->open;
    u64 at = address + open->pages[address / PAGE % OPEN_PAGES].shift;
    u64 logged = open->logged;
    open->log[logged] = address | (u64)(access == WRITE) << 47 | size << 48 | (u64)reg << 52;
    open->logged = logged + 1;
    return at;
}

/* Native code takes these three steps itself, so that it knows which way each usually goes. */
SHORTCUT u64 logging_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    if (!open_page_shortcut(cpu, address, size, access) || !log_has_room_shortcut(cpu))
        return NOWHERE;
    return log_access_shortcut(cpu, address, size, access, reg);
}
