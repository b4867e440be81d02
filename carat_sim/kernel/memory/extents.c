/* Free space as a set of ranges. Frames, the swap area and the heap are all managed with this. */
#include "kernel/memory/extents.h"

enum { LUCKY_TRIES = 8 };

static Hole *hole_of(Range *size) {
    return (Hole *)(size - 1);
}

static bool is_before(const Range *size, u64 length, u64 start) {
    return size->start < length || (size->start == length && size->end < start);
}

/* A run of frees changes the same holes again and again, so sorting waits for the next search. */
static void sort_later(Extents *extents, Hole *hole) {
    hole->is_sorted = false;
    hole->size.previous = NULL;
    hole->size.next = extents->unsorted;
    if (extents->unsorted)
        extents->unsorted->previous = &hole->size;
    extents->unsorted = &hole->size;
}

static void forget_size(Extents *extents, Hole *hole) {
    Range *size = &hole->size;
    if (hole->is_sorted) {
        tree_remove(&extents->by_size, size);
        return;
    }
    *(size->previous ? &size->previous->next : &extents->unsorted) = size->next;
    if (size->next)
        size->next->previous = size->previous;
}

/* The shortest hole that has at least this length, and among those the lowest from `start`. */
static Range *size_ceiling(Extents *extents, u64 length, u64 start) {
    while (extents->unsorted) {
        Range *size = extents->unsorted;
        extents->unsorted = size->next;
        hole_of(size)->is_sorted = true;
        tree_insert(&extents->by_size, size);
    }
    return tree_ceiling(&extents->by_size, length, start);
}

static void add_hole(Extents *extents, u64 start, u64 end) {
    Hole *hole = state_take(extents->places.state, sizeof *hole);
    *hole = (Hole){{start, end}, {end - start, start}};
    tree_insert(&extents->places.root, &hole->place);
    sort_later(extents, hole);
    extents->places.count++;
}

static void remove_hole(Extents *extents, Hole *hole) {
    tree_remove(&extents->places.root, &hole->place);
    forget_size(extents, hole);
    extents->places.count--;
    state_give(extents->places.state, hole, sizeof *hole);
}

/* It keeps its place among the addresses, and most often among the lengths too. */
static void resize_hole(Extents *extents, Hole *hole, u64 start, u64 end) {
    Range *size = &hole->size;
    bool moves =
        hole->is_sorted && ((size->previous && !is_before(size->previous, end - start, start)) ||
                            (size->next && is_before(size->next, end - start, start)));
    if (moves) {
        forget_size(extents, hole);
        sort_later(extents, hole);
    }
    hole->place.start = size->end = start;
    hole->place.end = end;
    size->start = end - start;
}

static u64 first_place_in(const Hole *hole, u64 align, u64 remainder) {
    return hole->place.start + ((remainder - hole->place.start) & (align - 1));
}

static bool has_room(const Hole *hole, u64 size, u64 align, u64 remainder) {
    u64 length = hole->place.end - hole->place.start;
    return size <= length &&
           first_place_in(hole, align, remainder) - hole->place.start <= length - size;
}

/* The best fit whose address leaves `remainder` when divided by `align`. After a few unlucky tries
 * it settles for a hole that is sure to fit, however it is aligned. */
static Hole *best_fit(Extents *extents, u64 size, u64 align, u64 remainder) {
    Range *each = size_ceiling(extents, size, 0);
    for (u32 tries = 0; each && tries < LUCKY_TRIES; tries++) {
        if (has_room(hole_of(each), size, align, remainder))
            return hole_of(each);
        each = each->next;
    }
    each = size_ceiling(extents, end_of(size, align), 0);
    return each ? hole_of(each) : NULL;
}

/* The lowest hole with room that ends after `from`. Small holes may be many, and so may large ones,
 * so it looks through all by address and the large ones by size, until either search is done. */
static Hole *first_fit(Extents *extents, u64 size, u64 align, u64 from) {
    Range *by_place = ranges_from(&extents->places, from);
    Range *by_size = size_ceiling(extents, size, 0);
    Hole *lowest = NULL;
    for (; by_place && by_size; by_place = by_place->next, by_size = by_size->next) {
        if (has_room((Hole *)by_place, size, align, 0))
            return (Hole *)by_place;
        Hole *large = hole_of(by_size);
        bool is_lower = !lowest || large->place.start < lowest->place.start;
        if (is_lower && large->place.end > from && has_room(large, size, align, 0))
            lowest = large;
    }
    return lowest;
}

static Hole *hole_for(Extents *extents, Fit fit, u64 size, u64 align) {
    if (fit == BEST_FIT)
        return best_fit(extents, size, align, 0);
    Hole *hole = fit == NEXT_FIT ? first_fit(extents, size, align, extents->rover) : NULL;
    if (!hole)
        hole = first_fit(extents, size, align, 0);
    if (hole)
        extents->rover = first_place_in(hole, align, 0) + size;
    return hole;
}

u64 extents_fit(Extents *extents, Fit fit, u64 size, u64 align) {
    Hole *hole = hole_for(extents, fit, size, align);
    return hole ? first_place_in(hole, align, 0) : NOWHERE;
}

u64 extents_find(Extents *extents, u64 size, u64 align, u64 remainder) {
    Hole *hole = best_fit(extents, size, align, remainder);
    return hole ? first_place_in(hole, align, remainder) : NOWHERE;
}

static void carve(Extents *extents, Hole *hole, u64 start, u64 end) {
    u64 low = hole->place.start;
    if (end < hole->place.end)
        resize_hole(extents, hole, end, hole->place.end);
    else
        remove_hole(extents, hole);
    if (low < start)
        add_hole(extents, low, start);
    extents->total -= end - start;
}

/* Find and claim. */
u64 extents_take(Extents *extents, Fit fit, u64 size, u64 align) {
    Hole *hole = hole_for(extents, fit, size, align);
    if (!hole)
        return NOWHERE;
    u64 start = first_place_in(hole, align, 0);
    carve(extents, hole, start, start + size);
    return start;
}

/* The range must be free. */
void extents_claim(Extents *extents, u64 start, u64 end) {
    carve(extents, (Hole *)ranges_at(&extents->places, start), start, end);
}

bool extents_are_free(Extents *extents, u64 start, u64 end) {
    Range *hole = ranges_at(&extents->places, start);
    return hole && end <= hole->end;
}

u64 extents_largest(Extents *extents) {
    size_ceiling(extents, EVERYTHING, EVERYTHING); /* which lifts the last to the root */
    return extents->by_size ? extents->by_size->start : 0;
}

enum { SMALLEST_PAGE = 64 };

static bool is_fence(RangeMap *fences, u64 address) {
    Range *fenced = fences && address % SMALLEST_PAGE == 0 ? ranges_at(fences, address) : NULL;
    return fenced && fenced->start == address;
}

/* Free a range, and join it to its neighbours unless one of the `fences` starts between. */
void extents_release(Extents *extents, u64 start, u64 end, RangeMap *fences) {
    extents->total += end - start;
    Range *below = ranges_floor(&extents->places, start);
    Range *above = below ? below->next : extents->places.root;
    bool joins_below = below && below->end == start && !is_fence(fences, start);
    bool joins_above = above && above->start == end && !is_fence(fences, end);
    if (joins_below && joins_above) {
        start = below->start;
        remove_hole(extents, (Hole *)below);
    }
    if (joins_above)
        resize_hole(extents, (Hole *)above, start, above->end);
    else if (joins_below)
        resize_hole(extents, (Hole *)below, below->start, end);
    else
        add_hole(extents, start, end);
}

/* The next hole by length that has a whole aligned unit in it. It is empty if there is none. */
Run extents_next_holding(Extents *extents, u64 unit, u64 last_length, u64 last_start) {
    Range *each = size_ceiling(extents, last_length, last_start + 1);
    while (each && !has_room(hole_of(each), unit, unit, 0))
        each = each->next;
    return each ? (Run){hole_of(each)->place.start, hole_of(each)->place.end} : (Run){0};
}
