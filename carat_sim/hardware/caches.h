#pragma once
#include "machine/twister.h"

typedef enum { LRU, FIFO, RANDOM } Policy;

enum { USUAL_WAYS = 4 }; /* a loop over just so many is unrolled */

/* A way of a set. A key of 0 means that it is empty. The least stamp is the oldest. */
typedef struct {
    u64 key;
    u64 stamp;
} Way;

/* Whoever uses it counts each look-up, and that count is also the clock for the stamps. */
typedef struct {
    Way *ways;
    u64 sets, ways_per_set;
    Policy policy;
    Twister *random;
    u64 lookups, misses;
    u64 changes; /* to what it holds */
} Cache;

static inline bool is_left_out(const Cache *cache) {
    return !cache->ways_per_set;
}

/* A key is a number, which picks the set, in one of several spaces. */
static inline u64 key_of(u64 space, u64 number) {
    return (space + 1) << 44 | number;
}

static inline Way *set_of(Cache *cache, u64 number) {
    u64 sets = cache->sets;
    u64 set = sets & (sets - 1) ? number % sets : number & (sets - 1);
    return &cache->ways[set * cache->ways_per_set];
}

/* Which way has a key cannot be predicted, so they are all compared, without a branch. */
HOT static inline Way *way_with(Way *set, u64 count, u64 key) {
    Way *found = NULL;
#pragma unroll 4
    for (Way *way = set; way < set + count; way++)
        found = __builtin_unpredictable(way->key == key) ? way : found;
    return found;
}

HOT static inline Way *cache_peek(Cache *cache, u64 space, u64 number) {
    Way *set = set_of(cache, number);
    u64 count = cache->ways_per_set;
    u64 key = key_of(space, number);
    return count == USUAL_WAYS ? way_with(set, USUAL_WAYS, key) : way_with(set, count, key);
}

/* A look-up has been counted, and has found its key. */
HOT static inline void cache_hit(const Cache *cache, Way *way) {
    if (cache->policy == LRU)
        way->stamp = cache->lookups;
}

HOT static inline Way *cache_find(Cache *cache, u64 space, u64 number) {
    Way *way = cache_peek(cache, space, number);
    if (way)
        cache_hit(cache, way);
    return way;
}

Way *cache_fill(Cache *cache, u64 space, u64 number);
bool cache_access(Cache *cache, u64 space, u64 number);
void cache_discard(Cache *cache, Way *way);
