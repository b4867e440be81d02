/* Reference bits for page replacement, the pages that a run visits, and the trace of accesses. None
 * of them changes a count. */
#include "hardware/traffic.h"
#include "runtime/allocations.h"

enum { LONGEST_LINE = 48, LEAST_HEX_DIGITS = 8 };

/* These bytes of Memory are being used. */
void traffic_use(Cpu *cpu, u64 at, u64 size) {
    Traffic *traffic = cpu->bus->traffic;
    if (!traffic->last_used || !is_physical(cpu, at, size))
        return;
    u64 page = cpu->memory.page;
    for (u64 frame = at >> __builtin_ctzll(page); frame * page < at + size; frame++) {
        if (!traffic->last_used[frame]) {
            u64 needed = (traffic->used_count + 1) * sizeof(u64);
            traffic->used = state_fit(cpu->state, traffic->used, &traffic->used_capacity, needed);
            traffic->used[traffic->used_count++] = frame;
        }
        traffic->last_used[frame] = ++traffic->clock;
    }
}

/* A unit that comes back before a few others have had their turn is never the one whose next use is
 * furthest off. So those uses are one stay, which keeps the record short. */
static void record_stay(Cpu *cpu, Itinerary *way, u64 unit) {
    u32 place = 0;
    while (place + 1 < way->recent_count && way->recent[place] &&
           way->stays[way->recent[place] - 1].unit != unit)
        place++;
    u64 number = way->recent[place];
    if (!number || way->stays[number - 1].unit != unit) {
        way->records = way->count < way->most;
        number = ++way->count;
        way->stays = state_fit(cpu->state, way->stays, &way->capacity, number * sizeof(Stay));
        way->stays[number - 1] = (Stay){unit, way->time};
    }
    way->stays[number - 1].last = way->time;
    memmove(way->recent + 1, way->recent, place * sizeof number);
    way->recent[0] = number;
}

static void arrive_at(Cpu *cpu, Itinerary *way, u64 unit) {
    if (unit == way->last_unit)
        return;
    way->last_unit = unit;
    way->time++;
    if (way->records)
        record_stay(cpu, way, unit);
}

/* These addresses of the program's are being used. */
void traffic_visit(Cpu *cpu, u64 address, u64 size) {
    Traffic *traffic = cpu->bus->traffic;
    Itinerary *way = traffic->itinerary;
    if (way && way->unit_size) {
        for (u64 unit = round_down(address, way->unit_size); unit < address + size;
             unit += way->unit_size)
            arrive_at(cpu, way, unit);
    } else if (way) {
        const Allocation *block = table_containing(cpu->table, address);
        arrive_at(cpu, way, block ? block->identity : 0);
    }
    if (traffic->touched && size) {
        const Range *known = ranges_hinted(traffic->touched, &traffic->last_touched, address);
        u64 page = cpu->memory.page;
        if (!known || known->end < address + size)
            ranges_set(traffic->touched, round_down(address, page), round_up(address + size, page),
                       1);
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

/* A load or a store, which has been allowed. The library's have a negative register. */
void traffic_note(Cpu *cpu, u64 at, u64 address, u64 size, Access access, i64 reg) {
    Itinerary *way = cpu->bus->traffic->itinerary;
    if (way && reg >= 0)
        way->time = ((way->time >> STEP_BITS) + 1) << STEP_BITS;
    traffic_use(cpu, at, size);
    traffic_visit(cpu, address, size);
    traffic_trace(cpu, address, size, access);
}
