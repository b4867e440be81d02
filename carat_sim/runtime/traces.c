/* Where the program was when it made, freed or pinned something, for a report to quote. */
#include "runtime/traces.h"

static inline Frame *own_caller(const Context *context, Frame *frame) {
    do {
        frame = caller_of(frame);
    } while (frame && is_library_frame(context, frame));
    return frame;
}

static u32 keep_trace(Cpu *cpu, Traces *traces, u64 hash, u32 length) {
    Trace *trace = state_take(cpu->state, sizeof *trace + length * sizeof trace->positions[0]);
    *trace = (Trace){cpu->context->process, length};
    Frame *frame = context_own_top(cpu->context);
    for (u32 i = 0; i < length; i++) {
        trace->positions[i][0] = frame->routine;
        trace->positions[i][1] = frame->pc;
        frame = own_caller(cpu->context, frame);
    }
    u32 number = traces->by_hash.count + 1;
    u64 needed = (number + 1) * sizeof(Trace *);
    traces->all = (Trace **)state_fit(cpu->state, (void *)traces->all, &traces->capacity, needed);
    traces->all[number] = trace;
    ranges_put(&traces->by_hash, hash, hash + 1, number);
    return number;
}

u32 trace_now(Cpu *cpu, Traces *traces) {
    Context *context = cpu->context;
    if (!context || !context->top)
        return 0;
    u64 hash = context->process;
    u32 length = 0;
    Frame *frame = context_own_top(context);
    for (; frame && length < context->image->trace_depth; length++) {
        hash = (hash ^ (u64)frame->routine << 32 ^ frame->pc) * 0x9E3779B97F4A7C15;
        hash ^= hash >> 29;
        frame = own_caller(context, frame);
    }
    hash >>= 1;
    Range *known = ranges_hinted(&traces->by_hash, &traces->hints[hash % TRACE_HINTS], hash);
    return known ? known->value : keep_trace(cpu, traces, hash, length);
}
