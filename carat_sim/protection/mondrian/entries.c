/* Encoding and decoding the entries that entries.h draws. */
#include "protection/mondrian/entries.h"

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

u32 encode_vector(const SegmentList *list, i64 base, i64 sub_block) {
    u32 bits = 0;
    for (const Segment *each = list->each; each < list->each + list->count; each++) {
        for (i64 at = each->start; at < each->end; at += sub_block)
            bits |= (u32)each->permission << 2 * ((at - base) >> __builtin_ctzll(sub_block));
    }
    return bits;
}

void decode_vector(u32 bits, i64 base, i64 sub_block, u32 count, SegmentList *list) {
    for (u32 i = 0; i < count; i++) {
        i64 start = base + i * sub_block;
        add_segment_to(list, (Segment){start, start + sub_block, bits >> 2 * i & 3});
    }
}

/* Two to four segments as first, mid0, mid1 and last. A repeat makes an empty segment. */
static void fill_fields(const Segment *segments, u32 count, Segment *fields) {
    fields[0] = segments[0];
    fields[1] = segments[count > 1];
    fields[2] = segments[count > 3 ? 2 : count > 1];
    fields[3] = segments[min(count, 4) - 1];
}

static u32 encode_fields(const Segment *fields) {
    u32 bits = (u32)-fields[0].start << 2 | fields[0].permission;
    for (u32 i = 1; i <= 2; i++)
        bits = bits << 6 | fields[i].start % SUB_BLOCKS << 2 | fields[i].permission;
    const Segment *last = &fields[3];
    u32 length = min(last->end - SUB_BLOCKS - (last->start == SUB_BLOCKS), MOST_FORWARD - 1);
    return bits << 11 | last->start % SUB_BLOCKS << 7 | length << 2 | last->permission;
}

/* The segments are measured in sub-blocks, from the start of the owned range. */
u32 encode_mini_sst(const SegmentList *list) {
    Segment fields[4];
    fill_fields(list->each, list->count, fields);
    if (list->count == 1) {
        i64 cut = SUB_BLOCKS - (fields[0].end == SUB_BLOCKS);
        fields[1].start = fields[2].start = fields[3].start = cut;
    }
    return encode_fields(fields);
}

static i64 offset_field(u32 bits, u32 place) {
    i64 offset = bits >> place & 15;
    return offset ? offset : SUB_BLOCKS;
}

static inline void decode_fields(u32 bits, i64 base, i64 sub_block, Segment *fields) {
    i64 edges[] = {-(i64)(bits >> 25 & 31), offset_field(bits, 19), offset_field(bits, 13),
                   offset_field(bits, 7), SUB_BLOCKS + (bits >> 2 & 31)};
    edges[4] += edges[3] == SUB_BLOCKS;
    const u32 places[] = {23, 17, 11, 0};
    for (u32 i = 0; i < 4; i++) {
        i64 start = base + sub_block * edges[i];
        fields[i] = (Segment){start, base + sub_block * edges[i + 1], bits >> places[i] & 3};
    }
}

void decode_mini_sst(u32 bits, i64 base, i64 sub_block, SegmentList *list) {
    Segment fields[4];
    decode_fields(bits, base, sub_block, fields);
    for (u32 i = 0; i < 4; i++)
        add_segment_to(list, fields[i]);
}

/* Translated segments in and around the owned range, in bytes: an entry, four shifts and two seams.
 *
 * A segment that ends inside a word keeps that *seamed* word, and the last word of the record says
 * how many of its bytes are really its own. */
void encode_record(const SegmentList *list, i64 base, i64 sub_block, u32 *words) {
    Segment fields[4];
    fill_fields(list->each, list->count, fields);
    u32 first_seam = fields[1].start % WORD_SIZE;
    u32 last_seam = list->count > 2 ? fields[3].start % WORD_SIZE : 0;
    for (u32 i = 0; i < 4; i++)
        words[1 + i] = (u32)fields[i].shift;
    fields[0].start = (fields[0].start - base) / sub_block;
    for (u32 i = 1; i < 4; i++) {
        i64 offset = (fields[i].start - base + sub_block - 1) / sub_block;
        fields[i].start = list->count > 1 ? offset : SUB_BLOCKS - 1;
    }
    fields[3].end =
        (i64)max(max(SUB_BLOCKS, (fields[3].end - base) / sub_block), fields[3].start + 1);
    words[0] = (u32)(first_seam != 0) << 31 | (u32)(last_seam != 0) << 30 | encode_fields(fields);
    words[5] = first_seam << 16 | last_seam;
}

/* Move the edges that stand at a seamed word's end back to where its own bytes end. */
static void open_seam(i64 *edges, u32 field, u32 own_bytes) {
    i64 seam = edges[field];
    for (u32 i = field; own_bytes && i < 4; i++) {
        if (edges[i] == seam)
            edges[i] -= WORD_SIZE - own_bytes;
    }
}

void decode_record(const u32 *words, i64 base, i64 sub_block, SegmentList *list) {
    Segment fields[4];
    decode_fields(words[0], base, sub_block, fields);
    i64 end = base + SUB_BLOCKS * sub_block;
    i64 edges[] = {fields[0].start, fields[1].start, fields[2].start, fields[3].start,
                   fields[3].end};
    if (edges[3] ==
        end) /* a seam in the last word: the length cannot say that it reaches nothing */
        edges[4] = end;
    open_seam(edges, 3, words[5] & 0xFFFF);
    open_seam(edges, 1, words[5] >> 16);
    for (u32 i = 0; i < 4; i++) {
        i64 shift = (i64)(u32)(end + words[1 + i]) - end; /* addresses wrap at 32 bits */
        add_segment_to(list, (Segment){edges[i], edges[i + 1], fields[i].permission, shift});
    }
}
