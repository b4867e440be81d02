/* Where the program was when it made, freed or pinned something, for a report to quote. */
#include "runtime/traces.h"

static u32 keep_trace(Cpu *cpu, Traces *traces, u64 hash, u32 length) {
    Trace *trace = state_take(cpu->state, sizeof *trace + length * sizeof trace->positions[0]);
    *trace = (Trace){cpu->context->process, length};
    Frame *frame = cpu->context->top;
    for (u32 i = 0; i < length; i++) {
        trace->positions[i][0] = frame->routine;
        trace->positions[i][1] = frame->pc;
        frame = caller_of(frame);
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
    for (Frame *frame = context->top; frame && length < context->image->trace_depth; length++) {
        hash = (hash ^ (u64)frame->routine << 32 ^ frame->pc) * 0x9E3779B97F4A7C15;
        hash ^= hash >> 29;
        frame = caller_of(frame);
    }
    hash >>= 1;
    Range *known = ranges_hinted(&traces->by_hash, &traces->hints[hash % TRACE_HINTS], hash);
    return known ? known->value : keep_trace(cpu, traces, hash, length);
}
