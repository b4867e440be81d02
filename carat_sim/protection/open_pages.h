/* The pages that a back end has lately allowed in whole, so that native code can go straight on.
 *
 * Modelling a miss in a TLB or a PLB takes longer than the access itself, and the program need not
 * wait for it: the answer is known already. So the access is only logged. The back end catches up
 * with its log, in order, before it does anything else, and so its counts are just the same. */
#pragma once
#include "machine/base.h"

enum { OPEN_PAGES = 1 << 16, LOG_LENGTH = 1024, LOGGED_REGISTERS = 1 << 12 };

typedef struct {
    u64 tag; /* | version 10 | page 52 | permission 2 | */
    u64 shift;
} OpenPage;

typedef struct {
    u64 version;
    u64 logged;
    u64 log[LOG_LENGTH]; /* | register 12 | size 4 | is a write 1 | address 47 | */
    OpenPage pages[OPEN_PAGES];
} OpenPages;

void close_pages(OpenPages *open, u64 start, u64 end);
void close_all_pages(OpenPages *open);

/* The entry of the one page that an access is in, if that allows it. */
static inline const OpenPage *open_page(const OpenPages *open, u64 address, u64 size,
                                        Access access) {
    const OpenPage *page = &open->pages[address / PAGE % OPEN_PAGES];
    u64 permission = page->tag ^ (open->version | (address + size - 1) / PAGE << 2);
    return permission == WRITE || permission == access ? page : NULL;
}

/* An access has been allowed, by an answer that holds for [start, end). */
static inline void note_open(OpenPages *open, u64 address, Access access, u64 start, u64 end,
                             u64 shift) {
    if (covers(start, end, round_down(address, PAGE), PAGE) && !open_page(open, address, 1, access))
        open->pages[address / PAGE % OPEN_PAGES] =
            (OpenPage){open->version | address / PAGE << 2 | access, shift};
}

static inline u64 logged_address(u64 entry) {
    return entry & ((1ULL << 47) - 1);
}

static inline Access logged_access(u64 entry) {
    return entry >> 47 & 1 ? WRITE : READ;
}

static inline u64 logged_size(u64 entry) {
    return entry >> 48 & 15;
}

static inline i64 logged_register(u64 entry) {
    return (i64)(entry >> 52);
}
