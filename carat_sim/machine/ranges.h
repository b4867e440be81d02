#pragma once
#include "machine/state.h"

/* A node of a search tree, in order of start and then of end. It also links to its neighbours. */
typedef struct Range {
    u64 start, end;
    u64 value;
    struct Range *left, *right;
    struct Range *previous, *next;
} Range;

/* Ranges of addresses that do not overlap, each with a value. */
typedef struct {
    State *state;
    Range *root;
    Range *spare; /* dropped ranges stay here, empty, so that a stale hint is only a miss */
    u64 count;
} RangeMap;

/* A range or a gap, by value. A gap's value is 0. */
typedef struct {
    u64 start, end;
    u64 value;
} Run;

void tree_insert(Range **root, Range *node);
void tree_remove(Range **root, Range *node);
Range *tree_ceiling(Range **root, u64 start, u64 end);

Range *ranges_floor(RangeMap *map, u64 address);
Range *ranges_from(RangeMap *map, u64 address);
Range *ranges_at(RangeMap *map, u64 address);
Range *ranges_hinted(RangeMap *map, Range **hint, u64 address);
Run ranges_around(RangeMap *map, u64 address);
Range *ranges_put(RangeMap *map, u64 start, u64 end, u64 value);
void ranges_drop(RangeMap *map, Range *range);
void ranges_cut(RangeMap *map, u64 start, u64 end);
void ranges_set(RangeMap *map, u64 start, u64 end, u64 value);
u64 ranges_greatest(RangeMap *map, u64 start, u64 end);
RangeMap *ranges_numbered(State *state, Numbered *maps, u64 number);
