/* C++ exceptions: the walk over stopped frames. `programs/library/cxx/runtime.cpp` drives it.
 *
 * The outermost frame has depth 0. */
#include "libc/library.h"

/* Of the call that a frame is making, if that is an invoke. */
static const LandingPad *pad_of(Cpu *cpu, const Frame *frame) {
    const Routine *routine = &cpu->context->image->routines[frame->routine];
    if (!routine->stack_maps)
        cpu->context->library->decode(frame->routine);
    return routine->pads ? routine->pads[frame->pc] : NULL;
}

/* Tell the program of a clause, in the `Clause` that its first argument points to. */
static void give_clause(Cpu *cpu, i64 depth, i64 next, Clause clause) {
    const i64 fields[] = {depth, next, clause.selector};
    for (u64 i = 0; i < 3; i++)
        write_by(cpu, 0, 8 * i, &fields[i], 8);
    Value type = {0};
    if (clause.type >= 0) {
        Symbol symbol = cpu->context->globals[clause.type];
        type = (Value){*symbol.address, symbol.identity};
    }
    user_write_pointer(cpu, reach_by(cpu, 0, sizeof fields, 8, WRITE), type.bits, type.identity,
                       true);
    give(cpu, true);
}

/* The first phase: each catch or `throw(...)` in turn, from the innermost frame out. */
void libc___sim_next_clause(Cpu *cpu) {
    i64 start = 0;
    i64 next = 0;
    user_load(cpu, reach_by(cpu, 0, 0, 8, READ), &start, 8);
    user_load(cpu, reach_by(cpu, 0, 8, 8, READ), &next, 8);
    bool knows_filters = argument(cpu, 1) & 1;
    i64 depth = (i64)context_depth(cpu->context) - 1;
    for (Frame *frame = cpu->context->top; frame; frame = caller_of(frame), depth--) {
        if (start >= 0 && depth > start)
            continue;
        const LandingPad *pad = pad_of(cpu, frame);
        for (u64 index = next; pad && index < pad->count; index++) {
            if (pad->clauses[index].selector > 0 || knows_filters) {
                give_clause(cpu, depth, (i64)index + 1, pad->clauses[index]);
                return;
            }
        }
        next = 0;
    }
    give(cpu, false);
}

/* The next frame that has a cleanup, or that has the handler. Its depth is left in `depth`. */
static Frame *next_landing(Cpu *cpu, i64 handler, i64 *depth) {
    *depth = (i64)context_depth(cpu->context) - 2;
    Frame *frame = caller_of(cpu->context->top);
    for (; frame && *depth >= handler; frame = caller_of(frame), --*depth) {
        const LandingPad *pad = pad_of(cpu, frame);
        if (pad && (*depth == handler || pad->has_cleanup))
            return frame;
    }
    return NULL;
}

bool libc_unwind_is_usual(Cpu *cpu, u64 exception, i64 handler, u64 selector) {
    i64 depth;
    return next_landing(cpu, handler, &depth) != NULL;
}

void unwinding_begin(Cpu *cpu, i64 handler, i64 selector) {
    Context *context = cpu->context;
    u64 needed = ++context->unwinding_count * sizeof(Unwinding);
    context->unwindings =
        state_fit(cpu->state, context->unwindings, &context->unwindings_capacity, needed);
    context->unwindings[context->unwinding_count - 1] = (Unwinding){handler, selector};
}

void libc_unwind(Cpu *cpu) {
    unwinding_begin(cpu, (i64)argument(cpu, 1), (i64)argument(cpu, 2));
}

bool unwinding_can_land(Cpu *cpu) {
    const Context *context = cpu->context;
    u64 count = context->unwinding_count;
    return count && libc_unwind_is_usual(cpu, 0, context->unwindings[count - 1].depth, 0);
}

/* The second phase: drop the frames above the next landing. Its frame is left at its call. */
void unwinding_land(Cpu *cpu, u64 bits, Identity identity) {
    Context *context = cpu->context;
    Unwinding unwinding = context->unwindings[context->unwinding_count - 1];
    i64 depth;
    Frame *frame = next_landing(cpu, unwinding.depth, &depth);
    stack_forget(cpu, (i64)frame->sp, (i64)context->top->sp);
    context->top = frame;
    frame->flags &= ~INTERRUPTED;
    context->exception = handle_of(cpu, (Value){bits, identity});
    context->selector = depth == unwinding.depth ? unwinding.selector : 0;
    context->unwinding_count -= depth == unwinding.depth;
}
