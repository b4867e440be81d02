/* Encoding and decoding the entries that entries.h draws. */
#include "schemes/mondrian/entries.h"

enum { FIRST, MID0, MID1, LAST, FIELD_COUNT };

/* The lowest bit of each part of a mini-SST entry. */
static const u32 START_AT[FIELD_COUNT] = {25, 19, 13, 7};
static const u32 PERMISSION_AT[FIELD_COUNT] = {23, 17, 11, 0};
enum { LENGTH_AT = 2 };
enum { BACK_MASK = 31, OFFSET_MASK = 15, LENGTH_MASK = 31, PERMISSION_MASK = 3 };

enum { SHIFTS = 1, SEAMS = 5 }; /* where they are among a record's words */

/* An empty segment is left out, and one that is like its neighbour joins it. */
void add_segment_to(SegmentList *list, Segment segment) {
    if (segment.start >= segment.end)
        return;
    Segment *last = list->count ? &list->each[list->count - 1] : NULL;
    if (last && last->permission == segment.permission && last->shift == segment.shift)
        last->end = segment.end;
    else
        list->each[list->count++] = segment;
}

/* A vector has two bits for each sub-block, lowest first. */
u32 encode_vector(const SegmentList *list, i64 base, i64 sub_block) {
    u32 bits = 0;
    for (const Segment *each = list->each; each < list->each + list->count; each++) {
        for (i64 at = each->start; at < each->end; at += sub_block) {
            i64 index = (at - base) >> __builtin_ctzll(sub_block);
            bits |= (u32)each->permission << (2 * index);
        }
    }
    return bits;
}

void decode_vector(u32 bits, i64 base, i64 sub_block, u32 count, SegmentList *list) {
    for (u32 i = 0; i < count; i++) {
        i64 start = base + i * sub_block;
        Access permission = (bits >> (2 * i)) & PERMISSION_MASK;
        add_segment_to(list, (Segment){start, start + sub_block, permission});
    }
}

/* Up to four segments as the four fields. A repeat makes an empty segment. */
static void fill_fields(const Segment *segments, u32 count, Segment *fields) {
    fields[FIRST] = segments[0];
    fields[MID0] = count > 1 ? segments[1] : fields[FIRST];
    fields[MID1] = count > 3 ? segments[2] : fields[MID0];
    fields[LAST] = segments[min(count, FIELD_COUNT) - 1];
}

static u32 encode_fields(const Segment *fields) {
    u32 back = -fields[FIRST].start;
    u32 bits = back << START_AT[FIRST];
    for (u32 i = MID0; i <= LAST; i++) {
        u32 offset = fields[i].start % SUB_BLOCKS;
        bits |= offset << START_AT[i];
    }
    for (u32 i = FIRST; i <= LAST; i++)
        bits |= (u32)fields[i].permission << PERMISSION_AT[i];
    i64 past_the_end = fields[LAST].end - SUB_BLOCKS;
    if (fields[LAST].start == SUB_BLOCKS)
        past_the_end--;
    u32 length = min(past_the_end, MOST_FORWARD - 1);
    return bits | (length << LENGTH_AT);
}

/* The segments are measured in sub-blocks, from the start of the owned range. */
u32 encode_mini_sst(const SegmentList *list) {
    Segment fields[FIELD_COUNT];
    fill_fields(list->each, list->count, fields);
    if (list->count == 1) { /* it is cut in two, since `last` cannot be empty */
        i64 cut = fields[FIRST].end == SUB_BLOCKS ? SUB_BLOCKS - 1 : SUB_BLOCKS;
        fields[MID0].start = fields[MID1].start = fields[LAST].start = cut;
    }
    return encode_fields(fields);
}

/* Each field runs from its own edge to the next. */
static inline void decode_fields(u32 bits, i64 base, i64 sub_block, Segment *fields) {
    i64 edges[FIELD_COUNT + 1];
    i64 back = (bits >> START_AT[FIRST]) & BACK_MASK;
    edges[FIRST] = -back;
    for (u32 i = MID0; i <= LAST; i++) {
        i64 offset = (bits >> START_AT[i]) & OFFSET_MASK;
        edges[i] = offset ? offset : SUB_BLOCKS;
    }
    i64 length = (bits >> LENGTH_AT) & LENGTH_MASK;
    edges[FIELD_COUNT] = SUB_BLOCKS + length;
    if (edges[LAST] == SUB_BLOCKS)
        edges[FIELD_COUNT]++;
    for (u32 i = FIRST; i <= LAST; i++) {
        i64 start = base + sub_block * edges[i];
        i64 end = base + sub_block * edges[i + 1];
        Access permission = (bits >> PERMISSION_AT[i]) & PERMISSION_MASK;
        fields[i] = (Segment){start, end, permission};
    }
}

void decode_mini_sst(u32 bits, i64 base, i64 sub_block, SegmentList *list) {
    Segment fields[FIELD_COUNT];
    decode_fields(bits, base, sub_block, fields);
    for (u32 i = FIRST; i <= LAST; i++)
        add_segment_to(list, fields[i]);
}

/* Translated segments in and around the owned range, in bytes: an entry, four shifts and two seams.
 *
 * A segment that ends inside a word keeps that *seamed* word, and the last word of the record says
 * how many of its bytes are really its own. */
void encode_record(const SegmentList *list, i64 base, i64 sub_block, u32 *words) {
    Segment fields[FIELD_COUNT];
    fill_fields(list->each, list->count, fields);
    u32 first_seam = fields[MID0].start % WORD_SIZE;
    u32 last_seam = list->count > 2 ? fields[LAST].start % WORD_SIZE : 0;
    words[SEAMS] = (first_seam << 16) | last_seam;
    for (u32 i = FIRST; i <= LAST; i++)
        words[SHIFTS + i] = (u32)fields[i].shift;

    fields[FIRST].start = (fields[FIRST].start - base) / sub_block;
    for (u32 i = MID0; i <= LAST; i++) {
        i64 offset = (fields[i].start - base + sub_block - 1) / sub_block;
        fields[i].start = list->count > 1 ? offset : SUB_BLOCKS - 1;
    }
    u64 end = max(SUB_BLOCKS, (fields[LAST].end - base) / sub_block);
    fields[LAST].end = (i64)max(end, fields[LAST].start + 1);
    words[0] = encode_fields(fields);
    if (first_seam)
        words[0] |= 1U << 31;
    if (last_seam)
        words[0] |= 1U << 30;
}

/* Move the edges that stand at a seamed word's end back to where its own bytes end. */
static void open_seam(i64 *edges, u32 field, u32 own_bytes) {
    i64 seam = edges[field];
    for (u32 i = field; own_bytes && i <= LAST; i++) {
        if (edges[i] == seam)
            edges[i] -= WORD_SIZE - own_bytes;
    }
}

void decode_record(const u32 *words, i64 base, i64 sub_block, SegmentList *list) {
    Segment fields[FIELD_COUNT];
    decode_fields(words[0], base, sub_block, fields);
    i64 end = base + SUB_BLOCKS * sub_block;
    i64 edges[] = {fields[FIRST].start, fields[MID0].start, fields[MID1].start, fields[LAST].start,
                   fields[LAST].end};
    /* With a seam in the last word, the length cannot say that `last` reaches nothing. */
    if (edges[LAST] == end)
        edges[FIELD_COUNT] = end;
    open_seam(edges, LAST, words[SEAMS] & 0xFFFF);
    open_seam(edges, MID0, words[SEAMS] >> 16);
    for (u32 i = FIRST; i <= LAST; i++) {
        u32 translated_end = end + words[SHIFTS + i]; /* addresses wrap at 32 bits */
        i64 shift = translated_end - end;
        add_segment_to(list, (Segment){edges[i], edges[i + 1], fields[i].permission, shift});
    }
}
