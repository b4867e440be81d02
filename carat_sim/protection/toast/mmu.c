/* What the MMU does under ToAST: it translates as under paging, and checks each page's domain.
 * backend.py draws an entry of the table of domains, and keeps that table up to date. */
#include "protection/paging/paging.h"

typedef struct {
    Paging paging;
    TableMemory *memory;
    u64 root;
    u64 transitions;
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
    Mapping page = paging_translate(cpu, address, access);
    if (!key)
        note_open(&cpu->bus->open, address, access, page.start, page.end, 0);
    return answer_from(page, access);
}

/* A hit in the first TLB, for one of the application's own pages. */
SHORTCUT u64 toast_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    if (!open_page(&cpu->bus->open, address, size, access))
        return NOWHERE;
    return paging_shortcut(cpu, address, size, access, reg);
}
