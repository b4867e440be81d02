/* The sorted segment table (section 3.3): one word a segment, | start 30 | permission 2 |. */
#include "schemes/mondrian/supervisor.h"

/* The segment around an address, by binary search. Returns its index. */
static u64 search_sorted(Permissions *domain, i64 address, Reference kind, Segment *found) {
    u64 low = 0;
    u64 high = domain->count;
    i64 entry = 0;
    i64 end = MONDRIAN_LIMIT;
    while (high - low > 1) {
        u64 middle = (low + high) / 2;
        i64 probed = (i64)read_entry(domain->memory, domain->root + 4 * middle, 4, kind);
        if ((probed & ~3) <= address) {
            low = middle;
            entry = probed;
        } else {
            high = middle;
            end = probed & ~3;
        }
    }
    if (!low)
        entry = (i64)read_entry(domain->memory, domain->root, 4, kind);
    *found = (Segment){entry & ~3, end, entry & 3};
    return low;
}

void sorted_lookup(Permissions *domain, i64 address, SegmentList *list) {
    list->kind = SST_SEGMENT;
    list->count = 1;
    search_sorted(domain, address, WALK_REFS, list->each);
}

static void double_sorted(Permissions *domain) {
    u64 larger = tables_allocate(domain->memory, 8 * domain->capacity);
    tables_copy(domain->memory, larger, domain->root, 4, domain->capacity);
    tables_free(domain->memory, domain->root, 4 * domain->capacity);
    domain->root = larger;
    domain->capacity *= 2;
}

/* Rewrite the entries from the segment before a change to the one after it. */
void sorted_update(Permissions *domain, i64 start, i64 end) {
    Segment before;
    Segment after;
    u64 first = search_sorted(domain, start ? start - 1 : 0, UPDATE_REFS, &before);
    u64 last = search_sorted(domain, (i64)min(end, MONDRIAN_LIMIT - 1), UPDATE_REFS, &after);
    u64 next = first;
    for (i64 at = before.start; at < after.end; at = supervisor_around(domain, at).end)
        next++;
    u64 tail = domain->count - last - 1;
    domain->count = next + tail;
    while (domain->count > domain->capacity)
        double_sorted(domain);
    if (next != last + 1)
        tables_copy(domain->memory, domain->root + 4 * next, domain->root + 4 * (last + 1), 4,
                    tail);
    for (i64 at = before.start; at < after.end;) {
        Segment segment = supervisor_around(domain, at);
        write_entry(domain->memory, domain->root + 4 * first++, 4, at | segment.permission);
        at = segment.end;
    }
}
