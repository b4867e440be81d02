/* The making and the ending of local variables. See objects.h. */
#include "runtime/marks.h"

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

/* Gives a local its tag, as the newest of a context's. */
static u32 add_local(Cpu *cpu, Context *context, Local local) {
    Locals *locals = cpu->locals;
    if (2 * locals->live >= locals->capacity)
        double_locals(cpu->state, locals);
    Local *record;
    do {
        locals->last_tag = locals->last_tag % INT32_MAX + 1;
        record = &locals->records[locals->last_tag & (locals->capacity - 1)];
    } while (record->is_live);

    *record = local;
    record->tag = locals->last_tag;
    record->earlier = context->last_local;
    context->last_local = record->tag;
    locals->live++;
    locals->total++;
    return record->tag;
}

Object object_now(Cpu *cpu, Identity identity) {
    return object_of(cpu, identity);
}

/* An alloca has just made a variable in the newest block of the stack. Returns its identity. */
Identity local_begin(Cpu *cpu, u64 address, u64 size, u32 routine, u32 pc) {
    Context *context = cpu->context;
    Allocation *stack = allocation_of(cpu->table, context->stack.block.identity);
    Local local = {.routine = routine, .pc = pc, .size = size, .is_live = true};
    local.depth = stack->address + context->stack.origin - address;
    local.from_end = stack->address + stack->size - address;
    local.stack = stack->identity;
    if (cpu->checker)
        marks_fill(cpu, stack, address, size, true);
    return (Identity)add_local(cpu, context, local) << TAG_SHIFT | stack->identity;
}

/* For a forked child. Returns the copy's tag. */
u32 local_copy(Cpu *cpu, Context *child, const Local *local) {
    return add_local(cpu, child, *local);
}

void local_compared(Cpu *cpu, Identity identity) {
    Local *local = identity >> TAG_SHIFT ? local_of(cpu, identity) : NULL;
    if (local)
        local->is_compared = true;
}

/* The part of a stack that is deeper than this has died. */
void locals_end(Cpu *cpu, Context *context, i64 depth) {
    while (context->last_local) {
        Local *local = local_of(cpu, (Identity)context->last_local << TAG_SHIFT);
        if ((i64)local->depth <= depth)
            return;
        Allocation *stack = cpu->checker ? live_allocation(cpu->table, local->stack) : NULL;
        if (stack && stack->process == context->process)
            marks_fill(cpu, stack, stack->address + stack->size - local->from_end, local->size,
                       false);
        local->is_live = false;
        cpu->locals->live--;
        context->last_local = local->earlier;
    }
}

Local *local_find(Cpu *cpu, Identity identity) {
    return identity >> TAG_SHIFT ? local_of(cpu, identity) : NULL;
}
