/* The making and the ending of local variables. See objects.h. */
#include "runtime/objects.h"

enum { FIRST_LOCALS = 4096 };

void locals_init(Cpu *cpu) {
    cpu->locals = state_take(cpu->state, sizeof(Locals));
    cpu->locals->records = state_take(cpu->state, FIRST_LOCALS * sizeof(Local));
    cpu->locals->capacity = FIRST_LOCALS;
}

static void double_locals(State *state, Locals *locals) {
    u64 capacity = 2 * locals->capacity;
    Local *records = state_take(state, capacity * sizeof(Local));
    for (const Local *each = locals->records; each < locals->records + locals->capacity; each++) {
        if (each->tag)
            records[each->tag & (capacity - 1)] = *each;
    }
    state_give(state, locals->records, locals->capacity * sizeof(Local));
    locals->records = records;
    locals->capacity = capacity;
}

/* An alloca has just made a variable in the newest block of the stack. Returns its identity. */
Identity local_begin(Cpu *cpu, u64 address, u64 size, u32 routine, u32 pc) {
    Locals *locals = cpu->locals;
    if (2 * locals->live >= locals->capacity)
        double_locals(cpu->state, locals);
    Local *local;
    do {
        locals->last_tag = locals->last_tag % INT32_MAX + 1;
        local = &locals->records[locals->last_tag & (locals->capacity - 1)];
    } while (local->is_live);

    Context *context = cpu->context;
    const Allocation *stack = allocation_of(cpu->table, context->stack.block.identity);
    u64 depth = stack->address + context->stack.origin - address;
    u64 from_end = stack->address + stack->size - address;
    *local =
        (Local){locals->last_tag, context->last_local, routine, pc, depth, from_end, size, true};
    context->last_local = local->tag;
    locals->live++;
    locals->total++;
    return (Identity)local->tag << TAG_SHIFT | stack->identity;
}

/* The part of a stack that is deeper than this has died. */
void locals_end(Cpu *cpu, Context *context, i64 depth) {
    while (context->last_local) {
        Local *local = local_of(cpu, (Identity)context->last_local << TAG_SHIFT);
        if ((i64)local->depth <= depth)
            return;
        local->is_live = false;
        cpu->locals->live--;
        context->last_local = local->earlier;
    }
}

Local *local_find(Cpu *cpu, Identity identity) {
    return identity >> TAG_SHIFT ? local_of(cpu, identity) : NULL;
}
