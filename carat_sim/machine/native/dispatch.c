/* The dispatcher runs native code for the newest frame, again and again.
 *
 * A native function calls another on the host's stack, but it keeps its frame in the context too.
 * So when any of them must stop they all just return, and later the dispatcher resumes each in
 * turn, newest first. */
#include "machine/cpu.h"

/* Why native code has stopped. */
typedef enum {
    EXIT_SHORT = -1,     /* its next stretch might overrun the budget */
    EXIT_NO_ENTRY = -2,  /* it cannot start at this instruction */
    EXIT_AGAIN = -3,     /* it has reached `frame_limit`, or where the fast version can take over */
    EXIT_INTERPRET = -4, /* the next instruction is for the interpreter */
    EXIT_TRAP = -5,
    EXIT_UNWOUND = -9, /* an exception has come out of the call that the newest frame is making */
    /* Only the dispatcher gives these: */
    EXIT_RETURN = -6, /* the newest frame has its result, and the interpreter must deliver it */
    EXIT_LAND = -10,  /* as EXIT_UNWOUND, and the interpreter must go to the landing pad */
    EXIT_PAUSE = -7,
    EXIT_SAMPLED = -8, /* it is time to see what the newest frame's function is */
} Exit;

enum {
    RETURNED = 1 << 30,    /* in a frame's `pc`, for a moment: its callee has just returned */
    UNWOUND = 1 << 29,     /* or its callee has thrown */
    LONGEST_RUN = 1 << 24, /* in instructions, before Python gets a turn to notice Ctrl-C */
    SAMPLE_PERIOD = 500009,
    OVERRUN = 1000, /* longer than any stretch, so that the last before a sample is never short */
    FRAME_WINDOW = 65536, /* the bytes of frames whose calls may be on the host's stack at once */
};

_Static_assert(SAMPLE_PERIOD + OVERRUN < 1 << 20, "a Tally must have room for all that is granted");

/* The entry of a function that has not been compiled. */
i64 dispatch_uncompiled(Cpu *cpu, Frame *frame, i64 left, const Routine *self) {
    cpu->context->top = frame;
    cpu->left = left;
    cpu->uncounted = (Uncounted){0};
    return EXIT_NO_ENTRY;
}

/* Run one version of the newest frame's function, and add up what it executed. */
static i64 enter(Cpu *cpu, Entry entry, u64 limit) {
    Context *context = cpu->context;
    const Routine *routine = &context->image->routines[context->top->routine];
    context_make_room(cpu, context, routine->reach);
    Frame *frame = context->top;
    u64 window = FRAME_WINDOW + routine->reach;
    u64 room = context->frames + context->capacity - (u8 *)frame;
    cpu->frame_limit = (u8 *)frame + min(window, room);
    cpu->granted = (i64)(limit - cpu->counts.instructions);
    i64 outcome = entry(cpu, frame, cpu->granted, routine);
    if (outcome >= 0) {
        context->top = frame;
        cpu->left = outcome;
        cpu->uncounted = (Uncounted){0};
    }
    cpu->counts = cpu_counts(cpu);
    cpu->granted = cpu->left = 0;
    cpu->tally = (Tally){0};
    cpu->uncounted = (Uncounted){0};
    return outcome;
}

/* The newest frame has returned. Go on with its caller, if native code can take the result. */
static i64 resume_caller(Cpu *cpu, u64 limit) {
    Context *context = cpu->context;
    u32 distance = context->top->caller;
    Frame *caller = caller_of(context->top);
    if (!caller || context->top->flags & RETURNS_SLOWLY || (i64)caller->sp <= context->stack.floor)
        return EXIT_RETURN;
    caller->pc |= RETURNED;
    context->top = caller;
    i64 outcome = enter(cpu, context->image->routines[caller->routine].fast, limit);
    if (outcome != EXIT_NO_ENTRY || !(context->top->pc & RETURNED))
        return outcome;
    context->top->pc &= ~RETURNED;
    context->top = (Frame *)((u8 *)context->top + distance);
    return EXIT_RETURN;
}

/* Go to the newest frame's landing pad, if native code can. */
static i64 land(Cpu *cpu, u64 limit) {
    Context *context = cpu->context;
    if ((i64)context->top->sp <= context->stack.floor)
        return EXIT_LAND;
    context->top->pc |= UNWOUND;
    i64 outcome = enter(cpu, context->image->routines[context->top->routine].fast, limit);
    if (outcome != EXIT_NO_ENTRY || !(context->top->pc & UNWOUND))
        return outcome;
    context->top->pc &= ~UNWOUND;
    return EXIT_LAND;
}

Exit dispatch(Cpu *cpu) {
    u64 pause_at = cpu->counts.instructions + LONGEST_RUN;
    bool steps = false;
    i64 outcome = EXIT_AGAIN;
    for (;;) {
        if (cpu->counts.instructions >= cpu->turn_end || cpu->trap.kind == BLOCKED) {
            if (!cpu->next_turn(cpu))
                return EXIT_PAUSE;
            steps = false;
        }
        if (cpu->counts.instructions >= pause_at)
            return EXIT_PAUSE;
        Context *context = cpu->context;
        Routine *routine = &context->image->routines[context->top->routine];
        /* Native code has other reasons to stop, but those favour some functions over others. */
        if (outcome == EXIT_SHORT && cpu->counts.instructions >= cpu->next_sample) {
            cpu->next_sample = cpu->counts.instructions + SAMPLE_PERIOD;
            steps = false;
            if (routine->is_draft)
                return EXIT_SAMPLED;
        }
        if (outcome == EXIT_SHORT && cpu->library_instructions >= cpu->library_pause) {
            cpu->library_pause = cpu->library_instructions + SAMPLE_PERIOD;
            if (is_in_library(context))
                return EXIT_SAMPLED;
        }
        if (steps && !routine->stepwise)
            return EXIT_NO_ENTRY;
        u64 limit = min(cpu->turn_end, cpu->next_sample + OVERRUN);
        outcome = enter(cpu, steps ? routine->stepwise : routine->fast, limit);
        while (outcome >= 0 || outcome == EXIT_UNWOUND)
            outcome = outcome >= 0 ? resume_caller(cpu, limit) : land(cpu, limit);
        bool has_failed = outcome == EXIT_TRAP && cpu->trap.kind != BLOCKED;
        if (has_failed || outcome == EXIT_INTERPRET || outcome == EXIT_RETURN ||
            outcome == EXIT_LAND)
            return outcome;
        steps = outcome != EXIT_AGAIN;
    }
}
