#pragma once
#include "machine/ranges.h"

/* A free range is in two trees: by its address, and by its length and then its address. */
typedef struct Hole {
    Range place;
    Range size;
    bool is_sorted; /* if not, `size` is in the list of those that wait for their tree */
} Hole;

typedef enum { BEST_FIT, FIRST_FIT, NEXT_FIT, USERS_FIT } Fit;

typedef struct {
    RangeMap places;
    Range *by_size;
    Range *unsorted;
    u64 total;
    u64 rover; /* where next fit starts to look: the end of what it placed last */
} Extents;

u64 extents_take(Extents *extents, Fit fit, u64 size, u64 align);
void extents_claim(Extents *extents, u64 start, u64 end);
void extents_release(Extents *extents, u64 start, u64 end, RangeMap *fences);
bool extents_are_free(Extents *extents, u64 start, u64 end);
