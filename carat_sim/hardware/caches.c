/* One set-associative cache, for TLBs, page-walk caches and their like. */
#include "hardware/caches.h"

/* The way of a full set that has `rank` older ones. */
RARE static Way *way_ranked(Way *set, u64 count, u64 rank) {
    for (Way *way = set;; way++) {
        u64 older = 0;
        for (u64 i = 0; i < count; i++)
            older += set[i].stamp < way->stamp;
        if (older == rank)
            return way;
    }
}

HOT static inline Way *oldest_way(Way *set, u64 count) {
    Way *oldest = set;
    u64 stamp = set->stamp;
#pragma unroll 4
    for (Way *way = set + 1; way < set + count; way++) {
        oldest = __builtin_unpredictable(way->stamp < stamp) ? way : oldest;
        stamp = min(stamp, way->stamp);
    }
    return oldest;
}

/* Add a key that has just missed. An empty way has the stamp 0, so it is the first to be used. */
HOT Way *cache_fill(Cache *cache, u64 space, u64 number) {
    Way *set = set_of(cache, number);
    u64 count = cache->ways_per_set;
    Way *victim = count == USUAL_WAYS ? oldest_way(set, USUAL_WAYS) : oldest_way(set, count);
    if (cache->policy == RANDOM && victim->key)
        victim = way_ranked(set, count, twister_below(cache->random, count));
    *victim = (Way){key_of(space, number), cache->lookups};
    cache->changes++;
    return victim;
}

/* Look a key up, and add it if it misses. Returns whether it hit. */
HOT bool cache_access(Cache *cache, u64 space, u64 number) {
    if (is_left_out(cache))
        return false;
    cache->lookups++;
    if (cache_find(cache, space, number))
        return true;
    cache->misses++;
    cache_fill(cache, space, number);
    return false;
}

void cache_discard(Cache *cache, Way *way) {
    if (way) {
        *way = (Way){0};
        cache->changes++;
    }
}
