/* Quicker ways to the answers and the counts of checks.c. Nothing here is part of the model. */
#include "schemes/bounds/checks.h"

SHORTCUT bool bounds_object_shortcut(Cpu *cpu, Identity identity, u64 address, u64 size) {
    Object object = object_of(cpu, identity);
    if (!object.is_live || !covers(object.start, object.end, address, size))
        return false;
    Bounds *bounds = cpu->scheme;
    bounds->checks++;
    return true;
}

Answer bounds_quick_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    Answer answer = bounds_check(cpu, address, size, access, reg);
    if (!answer.refusal)
        note_open(cpu, address, access, answer.start, answer.end, 0);
    return answer;
}

/* A guard may be of any size. One that is in a single page is as good as one of a byte. */
SHORTCUT u64 bounds_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    bool is_in_one_page = address % PAGE + size <= PAGE;
    return is_in_one_page && open_page_shortcut(cpu, address, 1, access) ? address : NOWHERE;
}
