/* What the MMU does under ToAST. It is not the library's work, and so has no price.
 * backend.py draws an entry of the table, and keeps the table up to date. */
#include "protection/bus.h"
#include "protection/paging/page_table.h"

typedef struct {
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
    u64 start = round_down(address, span_of(level));
    if (!key)
        note_open(&cpu->bus->open, address, access, start, start + span_of(level), 0);
    return (Answer){start, start + span_of(level)};
}

/* Such an access counts nothing, so it need not be logged. */
SHORTCUT u64 toast_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    return open_page(&cpu->bus->open, address, size, access) ? address : NOWHERE;
}
