#pragma once
#include "hardware/tables.h"
#include "schemes/mondrian/entries.h"

typedef enum { MINI_SST_TABLE, VECTOR_TABLE, SORTED_TABLE } TableKind;

/* A domain's permissions table, and the supervisor's own record, which only updates read. */
typedef struct {
    TableKind kind;
    TableMemory *memory;
    u64 root;
    u64 count, capacity; /* of a sorted table */
    RangeMap bytes, shifts;
    RangeMap words;        /* a word has the most that any of its bytes has */
    RangeMap record_users; /* how many entries point to each translation record */
    u32 last_record;       /* an entry that points to the newest one, if that is still in use */
} Permissions;

/* Permissions have changed in [start, end). So has the length of any segment in [low, high). */
typedef struct {
    i64 start, end;
    i64 low, high;
} Change;

Change supervisor_set(Permissions *domain, u64 start, u64 end, Access permission, i64 shift);
Segment supervisor_around(Permissions *domain, i64 address);
void supervisor_within(Permissions *domain, i64 start, i64 end, u32 most, SegmentList *list);

void multilevel_lookup(Permissions *domain, i64 address, SegmentList *list);
void multilevel_update(Permissions *domain, Change change);
void sorted_lookup(Permissions *domain, i64 address, SegmentList *list);
void sorted_update(Permissions *domain, i64 start, i64 end);
