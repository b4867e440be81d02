#pragma once
#include "machine/base.h"

enum { SIZE_CLASSES = 48 };

/* The host memory that the state lies in. It only grows, so snapshots leave it out. */
typedef struct {
    u8 *(*segment)(u32 index, u64 size); /* zeros, at the same address each time */
    void (*exhausted)(void);             /* does not return */
} Segments;

typedef struct {
    Segments *segments;
    u32 segments_used;
    void *spare[SIZE_CLASSES]; /* for each power of two, a list of free blocks */
} State;

/* Records that are found by a small number, such as that of a process. */
typedef struct {
    void **records;
    u64 capacity;
} Numbered;

/* Working space that is not state. It is freed when its variable goes out of scope. */
typedef struct {
    u8 *bytes;
    u64 size;
    u64 capacity;
    u8 small[256];
} Buffer;

#define BUFFER(name)                                                                               \
    __attribute__((cleanup(buffer_free))) Buffer name;                                             \
    buffer_init(&(name))

void *state_take(State *state, u64 size);
void state_give(State *state, void *block, u64 size);
void *state_fit(State *state, void *array, u64 *capacity, u64 needed);
void *state_nth(State *state, Numbered *numbered, u64 number, u64 size);
void buffer_init(Buffer *buffer);
void *buffer_extend(State *state, Buffer *buffer, u64 size);
void buffer_append(State *state, Buffer *buffer, u64 word);
void buffer_free(Buffer *buffer);
