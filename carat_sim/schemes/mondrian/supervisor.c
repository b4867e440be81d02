/* The supervisor's own record of a domain's user segments. */
#include "schemes/mondrian/supervisor.h"

static void set_word_at(Permissions *domain, u64 address) {
    u64 word = round_down(address, WORD_SIZE);
    if (word != address) {
        u64 greatest = ranges_greatest(&domain->bytes, word, word + WORD_SIZE);
        ranges_set(&domain->words, word, word + WORD_SIZE, greatest);
    }
}

Change supervisor_set(Permissions *domain, u64 start, u64 end, Access permission, i64 shift) {
    i64 low = (i64)round_down(start, WORD_SIZE);
    i64 high = (i64)round_up(end, WORD_SIZE);
    i64 before = low ? low - 1 : 0;
    i64 old_end = supervisor_around(domain, before).end;
    i64 old_start = supervisor_around(domain, high).start;
    ranges_set(&domain->bytes, start, end, permission);
    ranges_set(&domain->shifts, start, end, shift);
    ranges_set(&domain->words, start, end, permission);
    set_word_at(domain, start);
    set_word_at(domain, end);
    Segment left = supervisor_around(domain, before);
    Segment right = supervisor_around(domain, high);
    return (Change){low, high, left.end == old_end ? low : left.start,
                    right.start == old_start ? high : right.end};
}

u64 supervisor_permitted(Permissions *domain) {
    u64 total = 0;
    for (Range *each = tree_ceiling(&domain->words.root, 0, 0); each; each = each->next)
        total += each->end - each->start;
    return total;
}

Segment supervisor_around(Permissions *domain, i64 address) {
    Run words = ranges_around(&domain->words, address);
    Run shifts = ranges_around(&domain->shifts, address);
    u64 end = min(min(words.end, shifts.end), MONDRIAN_LIMIT);
    return (Segment){(i64)max(words.start, shifts.start), (i64)end, words.value, (i64)shifts.value};
}

/* The segments of a range, cut to fit. It stops once there are more than `most`. */
void supervisor_within(Permissions *domain, i64 start, i64 end, u32 most, SegmentList *list) {
    list->count = 0;
    while (start < end && list->count <= most) {
        Segment segment = supervisor_around(domain, start);
        segment.start = start;
        segment.end = (i64)min(segment.end, end);
        list->each[list->count++] = segment;
        start = segment.end;
    }
}
