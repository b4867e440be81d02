/* Reference bits for page replacement, and the trace of accesses. Neither changes a count. */
#include "hardware/traffic.h"

enum { LONGEST_LINE = 48, LEAST_HEX_DIGITS = 8 };

/* These bytes of Memory are being used. */
void traffic_use(Cpu *cpu, u64 at, u64 size) {
    Traffic *traffic = cpu->bus->traffic;
    if (!traffic->last_used || !is_physical(cpu, at, size))
        return;
    for (u64 frame = at / PAGE; frame * PAGE < at + size; frame++) {
        if (!traffic->last_used[frame]) {
            u64 needed = (traffic->used_count + 1) * sizeof(u64);
            traffic->used = state_fit(cpu->state, traffic->used, &traffic->used_capacity, needed);
            traffic->used[traffic->used_count++] = frame;
        }
        traffic->last_used[frame] = ++traffic->clock;
    }
}

static void add_number(Traffic *traffic, u64 number, u64 base, u64 least_digits) {
    u8 digits[LONGEST_LINE];
    u64 count = 0;
    for (; number || count < least_digits; number /= base)
        digits[count++] = "0123456789abcdef"[number % base];
    while (count)
        traffic->trace[traffic->trace_length++] = digits[--count];
}

/* One line, as Valgrind's Lackey writes it: " L 0001f040,8". */
void traffic_trace(Cpu *cpu, u64 address, u64 size, Access access) {
    Traffic *traffic = cpu->bus->traffic;
    if (!traffic->trace)
        return;
    if (traffic->trace_length > TRACE_SIZE - LONGEST_LINE) {
        traffic->flush();
        traffic->trace_length = 0;
    }
    memcpy(traffic->trace + traffic->trace_length, access == WRITE ? " S " : " L ", 3);
    traffic->trace_length += 3;
    add_number(traffic, address, 16, LEAST_HEX_DIGITS);
    traffic->trace[traffic->trace_length++] = ',';
    add_number(traffic, size, 10, 1);
    traffic->trace[traffic->trace_length++] = '\n';
}

/* A load or a store, which has been allowed. */
void traffic_note(Cpu *cpu, u64 at, u64 address, u64 size, Access access) {
    traffic_use(cpu, at, size);
    traffic_trace(cpu, address, size, access);
}
