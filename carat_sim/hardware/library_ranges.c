/* The shared library goes through the program's strings and buffers a byte at a time. Like any
 * other library call, it asks the back end once for each such range, and is charged by the word. */
#include "hardware/data_cache.h"
#include "hardware/library_memory.h"
#include "hardware/traffic.h"

/* The back end has just allowed an access. */
void library_range_begin(Cpu *cpu, u64 address, u64 size, Access access) {
    Answer answer = cpu->bus->last_answer;
    if (has_trapped(cpu) || !covers(answer.start, min(answer.end, INT64_MAX), address, size))
        return;
    u64 limit = min(answer.end, cpu->memory.size - answer.shift);
    cpu->library_ranges[access] =
        (LibraryRange){address,    address + size,        limit,       answer.shift,
                       cpu->epoch, instructions_now(cpu), cpu->context};
}

/* Whether an access goes on with the last range of its kind, in the same call. */
HOT bool library_range_covers(const Cpu *cpu, u64 address, u64 size, Access access) {
    const LibraryRange *range = &cpu->library_ranges[access];
    bool is_next =
        range->start <= address && address <= range->end && size <= range->limit - address;
    bool is_fresh = range->epoch == cpu->epoch && range->instruction == instructions_now(cpu);
    return is_next && is_fresh && range->context == cpu->context;
}

/* Make that access. Returns where in Memory it is. */
HOT u64 library_range_extend(Cpu *cpu, u64 address, u64 size, Access access) {
    LibraryRange *range = &cpu->library_ranges[access];
    u64 end = max(range->end, address + size);
    u64 next_word = range->start + round_up(range->end - range->start, 8);
    if (next_word < end) {
        cpu->library_words += (end - next_word + 7) / 8;
        traffic_trace_words(cpu, next_word, end - next_word, access);
    }
    DataCaches *caches = cpu->bus->caches;
    u64 next_line = caches ? (range->end + caches->line - 1) / caches->line * caches->line : end;
    if (next_line < end)
        caches_touch(caches, next_line + range->shift, end - next_line, access);
    if (cpu->bus->traffic)
        traffic_visit(cpu, address, size);
    range->end = end;
    return address + range->shift;
}
