/* The entries of Mondrian's multi-level table (sections 3.4 and 5.1), as 32-bit words.
 *
 * An entry *owns* sixteen sub-blocks. A mini-SST entry has up to four segments in and around them:
 *
 *   | 11 | first: back 5, perm 2 | mid0: offset 4, perm 2 | mid1: offset 4, perm 2 |
 *                                                      | last: offset 4, length 5, perm 2 |
 *
 * `first` starts `back` sub-blocks before the owned range. An offset of 0 means 16. `last` reaches
 * `length` sub-blocks past the owned range, or one more if it starts at 16, since it cannot be
 * empty. So an entry spans at most 31 + 16 + 32 = 79 sub-blocks. */
#pragma once
#include "machine/base.h"

enum { TABLE_ENTRY, VECTOR_ENTRY, RECORD_ENTRY, MINI_SST_ENTRY }; /* the top bits (Table 2) */
enum { SUB_BLOCKS = 16, MOST_BACK = 31, MOST_FORWARD = 32, WORD_SIZE = 4, RECORD_WORDS = 6 };
enum { MOST_SEGMENTS = 17 };

#define MONDRIAN_LIMIT (1LL << 32)

typedef struct {
    i64 start, end;
    Access permission;
    i64 shift;
} Segment;

typedef enum { EMPTY, SST_SEGMENT, VECTOR, MINI_SST, ESCAPE_TO_VECTOR, TRANSLATION } EntryKind;

/* In address order, with no gaps. */
typedef struct {
    EntryKind kind;
    u32 count;
    Segment each[MOST_SEGMENTS];
} SegmentList;

void add_segment_to(SegmentList *list, Segment segment);
u32 encode_vector(const SegmentList *list, i64 base, i64 sub_block);
void decode_vector(u32 bits, i64 base, i64 sub_block, u32 count, SegmentList *list);
u32 encode_mini_sst(const SegmentList *list);
void decode_mini_sst(u32 bits, i64 base, i64 sub_block, SegmentList *list);
void encode_record(const SegmentList *list, i64 base, i64 sub_block, u32 *words);
void decode_record(const u32 *words, i64 base, i64 sub_block, SegmentList *list);
