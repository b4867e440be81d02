/* The one range map, for regions, free space, arenas, pages and more. It is a splay tree: each
 * search lifts what it found to the root, so searches near the last one are quick. */
#include "machine/ranges.h"

/* Negative, zero or positive, as (start, end) comes before, at or after a node. */
static int compare_to(u64 start, u64 end, const Range *node) {
    if (start != node->start)
        return start < node->start ? -1 : 1;
    return (end > node->end) - (end < node->end);
}

/* Returns the new root: the node with this key, or else one of the two on either side of it. */
static Range *splay(Range *node, u64 start, u64 end) {
    Range *lesser = NULL;
    Range *greater = NULL;
    Range **lesser_end = &lesser;
    Range **greater_end = &greater;
    for (;;) {
        int side = compare_to(start, end, node);
        Range *child = side < 0 ? node->left : node->right;
        if (side == 0 || !child)
            break;
        if (side < 0 && child->left && compare_to(start, end, child) < 0) {
            node->left = child->right;
            child->right = node;
            node = child;
        } else if (side > 0 && child->right && compare_to(start, end, child) > 0) {
            node->right = child->left;
            child->left = node;
            node = child;
        }
        if (side < 0) {
            *greater_end = node;
            greater_end = &node->left;
            node = node->left;
        } else {
            *lesser_end = node;
            lesser_end = &node->right;
            node = node->right;
        }
    }
    *lesser_end = node->left;
    *greater_end = node->right;
    node->left = lesser;
    node->right = greater;
    return node;
}

void tree_insert(Range **root, Range *node) {
    Range *near = *root ? splay(*root, node->start, node->end) : NULL;
    node->left = node->right = node->previous = node->next = NULL;
    if (near && compare_to(node->start, node->end, near) < 0) {
        node->previous = near->previous;
        node->left = near->left;
        node->next = node->right = near;
        near->left = NULL;
    } else if (near) {
        node->next = near->next;
        node->right = near->right;
        node->previous = node->left = near;
        near->right = NULL;
    }
    if (node->previous)
        node->previous->next = node;
    if (node->next)
        node->next->previous = node;
    *root = node;
}

void tree_remove(Range **root, Range *node) {
    splay(*root, node->start, node->end);
    *root = node->right;
    if (node->left) {
        *root = splay(node->left, node->start, node->end);
        (*root)->right = node->right;
    }
    if (node->previous)
        node->previous->next = node->next;
    if (node->next)
        node->next->previous = node->previous;
}

/* The first node that is not before (start, end). */
Range *tree_ceiling(Range **root, u64 start, u64 end) {
    if (!*root)
        return NULL;
    Range *near = *root = splay(*root, start, end);
    return compare_to(start, end, near) <= 0 ? near : near->next;
}

/* The last range that starts at or below an address. */
Range *ranges_floor(RangeMap *map, u64 address) {
    Range *near = map->root;
    if (!near)
        return NULL;
    bool is_at_root = near->start <= address && (!near->next || address < near->next->start);
    if (!is_at_root)
        near = map->root = splay(near, address, EVERYTHING);
    return near->start <= address ? near : near->previous;
}

/* The first range that ends after an address. */
Range *ranges_from(RangeMap *map, u64 address) {
    Range *below = ranges_floor(map, address);
    if (!below)
        return map->root; /* the search has just lifted the first range */
    return address < below->end ? below : below->next;
}

Range *ranges_at(RangeMap *map, u64 address) {
    Range *below = ranges_floor(map, address);
    return below && address < below->end ? below : NULL;
}

/* The same, but first try the range that `*hint` remembers. */
Range *ranges_hinted(RangeMap *map, Range **hint, u64 address) {
    if (*hint && (*hint)->start <= address && address < (*hint)->end)
        return *hint;
    Range *found = ranges_at(map, address);
    if (found)
        *hint = found;
    return found;
}

Run ranges_around(RangeMap *map, u64 address) {
    Range *below = ranges_floor(map, address);
    if (below && address < below->end)
        return (Run){below->start, below->end, below->value};
    Range *above = below ? below->next : map->root;
    return (Run){below ? below->end : 0, above ? above->start : EVERYTHING, 0};
}

/* Add a range in a gap. It stays apart from its neighbours, whatever their values. */
Range *ranges_put(RangeMap *map, u64 start, u64 end, u64 value) {
    Range *range = map->spare;
    if (range)
        map->spare = range->next;
    else
        range = state_take(map->state, sizeof *range);
    *range = (Range){.start = start, .end = end, .value = value};
    tree_insert(&map->root, range);
    map->count++;
    return range;
}

void ranges_drop(RangeMap *map, Range *range) {
    tree_remove(&map->root, range);
    *range = (Range){.next = map->spare};
    map->spare = range;
    map->count--;
}

/* Make [start, end) a gap. */
void ranges_cut(RangeMap *map, u64 start, u64 end) {
    Range *range = ranges_from(map, start);
    while (range && range->start < end) {
        Range *next = range->next;
        u64 old_end = range->end;
        if (range->start < start) {
            range->end = start;
            if (end < old_end)
                ranges_put(map, end, old_end, range->value);
        } else if (end < old_end) {
            range->start = end;
        } else {
            ranges_drop(map, range);
        }
        range = next;
    }
}

/* Give [start, end) a value, and join it to equal neighbours. The value 0 leaves a gap. */
void ranges_set(RangeMap *map, u64 start, u64 end, u64 value) {
    if (start >= end)
        return;
    ranges_cut(map, start, end);
    if (!value)
        return;
    Range *below = ranges_floor(map, start);
    Range *above = below ? below->next : map->root;
    bool joins_below = below && below->end == start && below->value == value;
    bool joins_above = above && above->start == end && above->value == value;
    if (joins_below && joins_above) {
        below->end = above->end;
        ranges_drop(map, above);
    } else if (joins_below) {
        below->end = end;
    } else if (joins_above) {
        above->start = start;
    } else {
        ranges_put(map, start, end, value);
    }
}

/* The greatest value that any address of [start, end) has. */
u64 ranges_greatest(RangeMap *map, u64 start, u64 end) {
    u64 greatest = 0;
    for (Range *each = ranges_from(map, start); each && each->start < end; each = each->next)
        greatest = max(greatest, each->value);
    return greatest;
}

/* One of several maps. It starts empty. */
RangeMap *ranges_numbered(State *state, Numbered *maps, u64 number) {
    RangeMap *map = state_nth(state, maps, number, sizeof *map);
    map->state = state;
    return map;
}

/* For a list on a screen: how many ranges start below an address, and the range with a rank. */
u64 ranges_rank(RangeMap *map, u64 address) {
    u64 rank = 0;
    for (Range *each = ranges_from(map, 0); each && each->start < address; each = each->next)
        rank++;
    return rank;
}

Range *ranges_nth(RangeMap *map, u64 rank) {
    Range *each = ranges_from(map, 0);
    for (; each && rank; rank--)
        each = each->next;
    return each;
}
