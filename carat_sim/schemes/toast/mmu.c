/* What the MMU does under ToAST: it translates as under paging, and checks each page's domain.
 * backend.py draws an entry of the table of domains, and keeps that table up to date. */
#include "schemes/toast/mmu.h"

PageOwner toast_owner(Cpu *cpu, u64 address, Access access) {
    Toast *toast = cpu->scheme;
    u64 entry = toast->root ? toast->root | 1 : 0;
    for (u32 low_bits = 39; entry & 1; low_bits -= 9)
        entry = peek_entry(toast->memory, entry - 1 + 8 * (address >> low_bits & 511), 8);
    Access rights = entry >> 1 & 3;
    u32 key = entry >> 3 & 255;
    if (key && key != toast->open_key)
        return (PageOwner){key, toast->explain_key(key)};
    if (!rights || address >= ADDRESS_LIMIT)
        return (PageOwner){key, "it is not mapped"};
    if (rights < access)
        return (PageOwner){key, "its page is read-only"};
    return (PageOwner){key, NULL};
}

Answer toast_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    const char *refusal = toast_owner(cpu, address, access).refusal;
    return refusal ? refuse(refusal) : mmus_check(cpu, address, size, access, reg);
}
