/* Three levels of data cache, a stream prefetcher, and the overlap between misses.
 *
 * Every miss is counted. What it costs depends on which of three things becomes of it:
 *
 *   prefetched   a stream foresaw it, so it takes only its share of the bandwidth
 *   overlapped   it was under way together with another that took as long, so it is free
 *   waited for   the core stalls for the whole of it */
#include "hardware/data_cache.h"

enum {
    STREAM_SPAN = 4096
}; /* a real prefetcher stops here, since the next frame may be anywhere */

HOT static inline u64 *tags_for(Level *level, u64 line) {
    u64 sets = level->sets;
    return level->tags + level->ways * (sets & (sets - 1) ? line % sets : line & (sets - 1));
}

RARE static bool has_line_unless_lru(Level *level, u64 *set, u64 tag) {
    for (u64 way = 0; way < level->ways; way++) {
        if (set[way] == tag)
            return true;
    }
    if (!level->ways)
        return false;
    u64 victim = level->ways - 1;
    if (level->policy == RANDOM && set[victim])
        victim -= twister_below(level->random, level->ways);
    memmove(set + 1, set, victim * sizeof tag);
    set[0] = tag;
    return false;
}

/* Whether a level had a line. It has it now, as the newest of its set. */
HOT static inline bool has_line(Level *level, u64 line) {
    u64 *set = tags_for(level, line);
    u64 tag = line + 1;
    if (level->policy != LRU)
        return has_line_unless_lru(level, set, tag);
    u64 newer = tag;
    for (u64 *way = set, *end = set + level->ways; way < end; way++) {
        u64 older = *way;
        *way = newer;
        if (older == tag)
            return true;
        newer = older;
    }
    return false;
}

/* Bring a line into every level. Returns how many of them missed. */
HOT static inline u32 fetch_line(DataCaches *caches, u64 line) {
    if (has_line(&caches->core->first, line))
        return 0;
    caches->misses[0]++;
    u32 depth = 1;
    while (depth < CACHE_LEVELS && !has_line(&caches->shared[depth - 1], line))
        caches->misses[depth++]++;
    return depth;
}

/* A write leaves no stale copy in another core's cache. */
RARE static void take_from_other_cores(DataCaches *caches, u64 line) {
    for (CoreCaches *core = caches->cores; core < caches->cores + caches->core_count; core++) {
        u64 *set = tags_for(&core->first, line);
        u64 ways = core == caches->core ? 0 : core->first.ways;
        for (u64 way = 0; way < ways; way++) {
            if (set[way] == line + 1) {
                memmove(set + way, set + way + 1, (ways - 1 - way) * sizeof line);
                set[ways - 1] = 0;
            }
        }
    }
}

/* The prefetcher watches the misses in each page, and runs ahead once two steps are alike. */
HOT static inline bool was_foreseen(DataCaches *caches, u64 line, u64 address) {
    u32 scattered = address / STREAM_SPAN * 0x9E3779B9U;
    Stream *stream = &caches->core->streams[scattered * caches->stream_count >> 32];
    i64 stride = (i64)(line - stream->line);
    bool is_steady = stride == stream->stride && stride && caches->stream_count;
    *stream = (Stream){line, stride};
    return is_steady;
}

/* A miss joins the flight that is under way, if the core can have got that far without its result.
 * The core then waits only for as much of it as outlasts the others. */
HOT static inline void wait_for(DataCaches *caches, Requester who, u32 depth, bool follows_on) {
    Flight *flight = &caches->core->flights[who];
    if (!follows_on) {
        bool is_in_reach = caches->time - flight->opened < caches->window;
        if (caches->is_chained || !is_in_reach || flight->members == caches->most_members[who])
            *flight = (Flight){.opened = caches->time};
        flight->members++;
        flight->newest = caches->time;
        memset(flight->own, 0, sizeof flight->own);
    }
    for (u32 level = 0; level < CACHE_LEVELS; level++) {
        flight->own[level] += level < depth;
        u64 more = flight->own[level] > flight->longest[level];
        flight->longest[level] += more;
        caches->waited_for[who][level] += more;
    }
}

HOT static inline u64 line_of(const DataCaches *caches, u64 address) {
    return caches->line & (caches->line - 1) ? address / caches->line
                                             : address >> caches->line_bits;
}

/* An access by the program, or by the library for it. */
void caches_touch(DataCaches *caches, u64 address, u64 size, Access access) {
    u64 end = caches->are_bypassed ? 0 : line_of(caches, address + size + caches->line - 1);
    for (u64 line = line_of(caches, address); line < end; line++) {
        caches->time++;
        caches->chained_loads += caches->is_chained && access == READ;
        u32 depth = fetch_line(caches, line);
        if (depth && was_foreseen(caches, line, line * caches->line)) {
            for (u32 level = 0; level < CACHE_LEVELS; level++)
                caches->prefetched[level] += level < depth;
        } else if (depth) {
            wait_for(caches, BY_PROGRAM, depth, false);
        }
        if (access == WRITE && caches->core_count > 1)
            take_from_other_cores(caches, line);
        caches->is_chained = false;
    }
    caches->is_chained = false;
}

/* A reference to the back end's tables. Those that one access causes are the steps of one walk or
 * search, so each follows on from the last. */
void caches_touch_table(DataCaches *caches, u64 offset, u64 size) {
    u64 first = line_of(caches, TABLES_START + offset);
    u64 end = line_of(caches, TABLES_START + offset + size + caches->line - 1);
    for (u64 line = first; line < end && !caches->are_bypassed; line++) {
        caches->table_lookups++;
        u32 depth = fetch_line(caches, line);
        if (!depth)
            continue;
        for (u32 level = 0; level < depth; level++)
            caches->misses_by_tables[level]++;
        const Flight *flight = &caches->core->flights[BY_TABLES];
        bool follows_on = line == first && flight->members && flight->newest == caches->time;
        wait_for(caches, BY_TABLES, depth, follows_on);
    }
}

/* For native code: an aligned access to the newest line of a set only has to be counted. */
SHORTCUT bool caches_hit_shortcut(DataCaches *caches, u64 at) {
    const Level *level = caches->quick;
    u64 line = at >> caches->line_bits;
    if (level->tags[(line & (level->sets - 1)) * level->ways] != line + 1)
        return false;
    caches->time++;
    return true;
}
