/* The program's data accesses, for those who want to see every one. */
#pragma once
#include "hardware/bus.h"

enum { TRACE_SIZE = 1 << 16 };

enum { RECENT_UNITS = 8, STEP_BITS = 20 };

/* A stretch of time in which one unit of memory is used again and again. */
typedef struct {
    u64 unit, first, last;
} Stay;

/* The order in which a run uses its pages, for a policy that is to know the future. Time is the
 * count of the program's accesses, and below that a count of the library's steps since the last. */
typedef struct {
    u64 time;
    u64 unit_size; /* or 0, if a unit is an allocation */
    u64 last_unit;
    bool records;
    Stay *stays;
    u64 count, capacity, most;
    u64 recent[RECENT_UNITS]; /* the stays that may yet go on, the newest first; each plus one */
    u32 recent_count;
} Itinerary;

typedef struct Traffic {
    /* For a replacement policy: */
    u64 *last_used; /* by frame: when, or 0 if it has not been since the kernel last asked */
    u64 clock;
    u64 *used; /* the frames that have a time */
    u64 used_count, used_capacity;
    Itinerary *itinerary;

    /* For the working set: */
    RangeMap *touched;
    Range *last_touched;

    /* For a trace of accesses: */
    u8 *trace;
    u64 trace_length;
    void (*flush)(void);
} Traffic;

void traffic_use(Cpu *cpu, u64 at, u64 size);
void traffic_visit(Cpu *cpu, u64 address, u64 size);
void traffic_trace(Cpu *cpu, u64 address, u64 size, Access access);
void traffic_note(Cpu *cpu, u64 at, u64 address, u64 size, Access access, i64 reg);

/* The C library works through a range a word at a time. */
static inline void traffic_trace_words(Cpu *cpu, u64 address, u64 size, Access access) {
    if (!cpu->bus->traffic || !cpu->bus->traffic->trace || has_trapped(cpu))
        return;
    for (u64 done = 0; done < size; done += 8)
        traffic_trace(cpu, address + done, min(8, size - done), access);
}
