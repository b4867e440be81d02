#pragma once
#include "hardware/caches.h"

enum { CACHE_LEVELS = 3 };

/* Where the back end's tables are, as the data caches see them. */
#define TABLES_START (1ULL << 44)

typedef enum { BY_PROGRAM, BY_TABLES } Requester;

/* Each set lists its lines from the newest to the oldest. A tag is a line's number plus one. */
typedef struct {
    u64 *tags;
    u64 sets, ways;
    Policy policy;
    Twister *random;
} Level;

/* The last line that missed in one page, and how far that was from the one before. */
typedef struct {
    u64 line;
    i64 stride;
} Stream;

/* Misses that are in flight together. Each array has a count for each level. */
typedef struct {
    u64 opened, members;
    u64 newest;                /* the time of the newest member */
    u64 own[CACHE_LEVELS];     /* that member's misses, which follow one another */
    u64 longest[CACHE_LEVELS]; /* the most that any member has had */
} Flight;

/* What each core has to itself. */
typedef struct {
    Level first;
    Stream *streams;
    Flight flights[2]; /* by requester */
} CoreCaches;

typedef struct DataCaches {
    u64 time;        /* how many lines the program has touched */
    bool is_chained; /* the access that is being made needs the result of an earlier miss */
    Level *quick;    /* for the shortcut: the first level, or one in which nothing is ever found */
    u64 line_bits;

    CoreCaches *core; /* the one that is running */
    CoreCaches *cores;
    u32 core_count;
    Level shared[CACHE_LEVELS - 1];
    u64 line;
    u64 stream_count, window;
    u64 most_members[2]; /* by requester */
    bool are_bypassed;   /* by the accelerator */

    u64 table_lookups;
    u64 chained_loads; /* the core waits for each, even if it hits */
    u64 misses[CACHE_LEVELS], misses_by_tables[CACHE_LEVELS];
    u64 prefetched[CACHE_LEVELS];
    u64 waited_for[2][CACHE_LEVELS]; /* by requester */
} DataCaches;

void caches_touch(DataCaches *caches, u64 address, u64 size, Access access);
void caches_touch_table(DataCaches *caches, u64 offset, u64 size);
