/* Traps, and the chain of frames. */
#include "machine/cpu.h"

void cpu_trap(Cpu *cpu, Trap trap) {
    if (!has_trapped(cpu))
        cpu->trap = trap;
}

void cpu_fatal(Cpu *cpu, const char *fault, const char *reason, Value pointer) {
    cpu_trap(cpu, (Trap){.kind = FATAL, .fault = fault, .reason = reason, .pointer = pointer});
}

/* The exact counts, even in the middle of native code. */
Counts cpu_counts(Cpu *cpu) {
    Counts counts = cpu->counts;
    counts.instructions = instructions_now(cpu);
    counts.loads += cpu->tally.loads + cpu->uncounted.loads;
    counts.stores += cpu->tally.stores + cpu->uncounted.stores;
    counts.guards += cpu->tally.guards + cpu->uncounted.guards;
    counts.tracking += cpu->uncounted.tracking;
    counts.calls += cpu->uncounted.calls;
    return counts;
}

/* Make room for `size` bytes from the start of the newest frame. Frames link by distance, so they
 * can all be copied to a larger array. */
void context_make_room(Cpu *cpu, Context *context, u64 size) {
    u64 used = context->top ? (u8 *)context->top - context->frames : 0;
    context->frames = state_fit(cpu->state, context->frames, &context->capacity, used + size);
    if (context->top)
        context->top = (Frame *)(context->frames + used);
}

/* Begin a frame of `size` bytes after the newest, which has `caller_size`. */
Frame *context_push(Cpu *cpu, Context *context, u32 routine, u32 caller_size, u64 size, u64 sp) {
    context_make_room(cpu, context, caller_size + size);
    u8 *start = context->top ? (u8 *)context->top + caller_size : context->frames;
    context->top = memset(start, 0, size); /* NOLINT: there are frames by now */
    *context->top = (Frame){.routine = routine, .caller = caller_size, .sp = sp};
    return context->top;
}

Frame *frame_caller(Frame *frame) {
    return caller_of(frame);
}

/* Give a context, which has no frames, a copy of another's. */
void context_copy_frames(Cpu *cpu, Context *target, const Context *source) {
    target->frames = state_fit(cpu->state, NULL, &target->capacity, source->capacity);
    memcpy(target->frames, source->frames, source->capacity);
    target->top = (Frame *)(target->frames + ((u8 *)source->top - source->frames));
    u64 size = source->unwinding_count * sizeof(Unwinding);
    if (size) {
        target->unwindings = state_fit(cpu->state, NULL, &target->unwindings_capacity, size);
        memcpy(target->unwindings, source->unwindings, size);
    }
    target->unwinding_count = source->unwinding_count;
    target->exception = source->exception;
    target->selector = source->selector;
}

u64 context_depth(Context *context) {
    u64 depth = 0;
    for (Frame *frame = context->top; frame; frame = caller_of(frame))
        depth++;
    return depth;
}

/* The newest frame that is the program's own. */
Frame *context_own_top(Context *context) {
    Frame *frame = context->top;
    while (frame && is_library_frame(context, frame))
        frame = caller_of(frame);
    return frame;
}

/* How much of the shared library's stack a context's frames are using. */
u64 context_library_sp(Context *context) {
    for (Frame *frame = context->top; frame; frame = caller_of(frame)) {
        if (is_library_frame(context, frame))
            return frame->library_sp;
    }
    return 0;
}

/* The frame that has `callees` newer ones above it. */
Frame *context_frame(Context *context, u64 callees) {
    Frame *frame = context->top;
    for (; frame && callees; callees--)
        frame = caller_of(frame);
    return frame;
}

/* Whether a debugger should look at the words that it is watching. */
SHORTCUT bool watch_fired_shortcut(Cpu *cpu) {
    for (u64 i = 0; i < cpu->watch_count; i++) {
        const Watch *watch = &cpu->watches[i];
        u64 bits;
        memcpy(&bits, cpu->memory.data + watch->at, sizeof bits);
        if ((bits & watch->mask) != watch->bits)
            return true;
    }
    return false;
}
