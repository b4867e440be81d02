/* What the MMU does under ToAST. It is not the library's work, and so has no price.
 * backend.py draws an entry of the table, and keeps the table up to date. */
#include "protection/bus.h"
#include "protection/paging/page_table.h"

enum { OPEN_PAGES = 1 << 14 };

typedef struct {
    u64 open_pages[OPEN_PAGES]; /* some of the application's own: a page's number, and rights */
    TableMemory *memory;
    u64 root;
    u32 open_key; /* besides the application's, which is 0 */
    const char *(*explain_key)(u32 key);
} Toast;

Answer toast_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    Toast *toast = cpu->scheme;
    u64 entry = toast->root ? toast->root | 1 : 0;
    u32 level = LEVELS + 1;
    while (entry & 1)
        entry = peek_entry(toast->memory, slot_of(entry - 1, --level, address), 8);
    Access rights = entry >> 1 & 3;
    u32 key = entry >> 3 & 255;
    if (key && key != toast->open_key)
        return refuse(toast->explain_key(key));
    if (!rights || address >= ADDRESS_LIMIT)
        return refuse("it is not mapped");
    if (rights < access)
        return refuse("its page is read-only");
    if (!key)
        toast->open_pages[address / PAGE % OPEN_PAGES] = address / PAGE << 2 | rights;
    u64 start = round_down(address, span_of(level));
    return (Answer){start, start + span_of(level)};
}

void toast_forget(Toast *toast, u64 start, u64 end) {
    for (u64 page = start / PAGE; page < min(end / PAGE, start / PAGE + OPEN_PAGES); page++)
        toast->open_pages[page % OPEN_PAGES] = 0;
}

SHORTCUT u64 toast_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    const Toast *toast = cpu->scheme;
    u64 known = toast->open_pages[address / PAGE % OPEN_PAGES];
    u64 rights = known ^ (address + size - 1) / PAGE << 2;
    return rights == WRITE || rights == access ? address : NOWHERE;
}
