/* The usual setjmp and longjmp, for native code. jumps.py explains them, and has every case. */
#include "kernel/memory/space.h"
#include "libc/library.h"

/* As `Place` in jumps.py. */
typedef struct {
    u32 key, depth;
    u64 function;
    u32 pc, has_mask;
    u64 sp, mask;
} SavedPlace;

static u64 function_address(const Context *context, const Frame *frame) {
    return context->image->start + ENTRY_SIZE * frame->routine;
}

void libc_setjmp(Cpu *cpu) {
    Context *context = cpu->context;
    Frame *frame = context->top;
    SavedPlace place = {context->key, context_depth(context), function_address(context, frame),
                        frame->pc, .sp = frame->sp};
    write_by(cpu, 0, 0, &place, sizeof place);
    give(cpu, 0);
}

/* The frame that saved a place, if a jump there needs nothing of the kernel: it is in this context
 * and this block of its stack, and there is no signal handler to leave or mask to restore. */
static Frame *frame_to_jump_to(Context *context, const SavedPlace *place) {
    u64 depth = context_depth(context);
    if (place->key != context->key || place->has_mask || !place->depth || place->depth > depth)
        return NULL;
    Frame *frame = context->top;
    for (; depth > place->depth && !(frame->flags & INTERRUPTED); depth--)
        frame = caller_of(frame);
    bool is_same = function_address(context, frame) == place->function && frame->sp == place->sp;
    bool is_near = !(frame->flags & INTERRUPTED) && (i64)frame->sp > context->stack.floor;
    return is_same && is_near ? frame : NULL;
}

static const Comeback *comeback_at(const Context *context, const Frame *frame, u32 pc) {
    const Comeback *each = context->image->routines[frame->routine].comebacks;
    while (each && each->result && each->pc != pc)
        each++;
    return each && each->result ? each : NULL;
}

/* It only looks, so the interpreter can still take over. The place is left in `found`. */
bool longjmp_is_usual(Cpu *cpu, u64 buffer, SavedPlace *found) {
    if (buffer >= SWAPPED || (!cpu->bus->translates && buffer >= cpu->memory.size))
        return false;
    HostBytes saved = user_look(cpu, buffer);
    if (saved.length < sizeof *found)
        return false;
    memcpy(found, saved.bytes, sizeof *found);
    Frame *frame = frame_to_jump_to(cpu->context, found);
    return frame && comeback_at(cpu->context, frame, found->pc);
}

/* Everything of a longjmp that can trap. */
void libc_longjmp(Cpu *cpu) {
    SavedPlace place;
    user_load(cpu, reach_by(cpu, 0, 0, sizeof place, READ), &place, sizeof place);
}

/* The call that saved the place returns again. */
void longjmp_go(Cpu *cpu, const SavedPlace *place) {
    Context *context = cpu->context;
    Frame *frame = frame_to_jump_to(context, place);
    const Comeback *comeback = comeback_at(context, frame, place->pc);
    u32 value = argument(cpu, 1);
    u64 *words = (u64 *)frame;
    stack_forget(cpu, (i64)frame->sp, (i64)context->top->sp);
    for (const u32 *verdict = comeback->verdicts; *verdict; verdict++)
        words[*verdict] = 0;
    words[comeback->result] = value ? value : 1;
    frame->pc = place->pc + 1;
    context->top = frame;
}
