/* The pages that a back end has lately allowed in whole, so that native code can go straight on.
 *
 * Modelling a miss in a TLB or a PLB takes longer than the access itself, and the program need not
 * wait for it: the answer is known already. So the access is only logged. The back end catches up
 * with its log, in order, before it does anything else, and so its counts are just the same. */
#pragma once
#include "machine/cpu.h"

enum { OPEN_PAGES = 1 << 16, LOG_LENGTH = 1024, LOGGED_REGISTERS = 1 << 12 };

enum { READ_ONLY_PAGE = 8, CLOSED_PAGE = 16 }; /* above the bits that show an alignment */

typedef struct {
    u64 tag; /* the page's address, perhaps with READ_ONLY_PAGE; or CLOSED_PAGE */
    u64 shift;
} OpenPage;

typedef struct {
    u64 logged;
    u64 log[LOG_LENGTH]; /* | register 12 | size 4 | is a write 1 | address 47 | */
    OpenPage pages[OPEN_PAGES];
    u64 used_count;
    u16 used[OPEN_PAGES]; /* the entries that have been filled since all were last closed */
    bool is_used[OPEN_PAGES];
} OpenPages;

void close_pages(OpenPages *open, u64 start, u64 end);
void close_all_pages(OpenPages *open);
void note_open(Cpu *cpu, u64 address, Access access, u64 start, u64 end, u64 shift);
bool open_page_shortcut(Cpu *cpu, u64 address, u64 size, Access access);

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
