/* ToAST's fast path is paging's, for the application's own pages: no change of key closes those. */
#include "schemes/toast/mmu.h"

Answer toast_quick_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    PageOwner owner = toast_owner(cpu, address, access);
    if (owner.refusal)
        return refuse(owner.refusal);
    Mapping page = mmus_quick_translate(cpu, address, access)->mapping;
    if (!owner.key)
        note_open(cpu, address, access, page.start, page.end, 0);
    return answer_from(page, access);
}

SHORTCUT u64 toast_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    if (!open_page_shortcut(cpu, address, size, access))
        return NOWHERE;
    return mmus_shortcut(cpu, address, size, access, reg);
}

void toast_catch_up(Cpu *cpu) {
    mmus_catch_up(cpu);
}
