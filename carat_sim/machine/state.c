/* Flat state. Every table that a mechanism keeps is carved from a few segments of host memory,
 * which never move. So copying the segments saves the tables, pointers and all. */
#include "machine/state.h"

enum { SMALLEST_CLASS = 4, FIRST_SEGMENT_CLASS = 17 };

static u32 class_of(u64 size) {
    return max(bit_length(size - 1), SMALLEST_CLASS);
}

static void push_spare(State *state, void *block, u32 class) {
    *(void **)block = state->spare[class];
    state->spare[class] = block;
}

static _Noreturn void give_up(Segments *segments) {
    segments->exhausted();
    __builtin_trap();
}

/* Each segment is twice the last. After a restore, the later ones are there to be used again. */
static void add_segment(State *state) {
    Segments *segments = state->segments;
    u32 index = state->segments_used++;
    u32 class = FIRST_SEGMENT_CLASS + index;
    u8 *start = segments->segment(index, 1ULL << class);
    if (!start)
        give_up(segments);
    push_spare(state, start, class);
}

/* The state describes itself, so it lies in its own first segment. */
State *state_create(Segments *segments) {
    State first = {.segments = segments};
    State *state = state_take(&first, sizeof first);
    *state = first;
    return state;
}

static u32 first_spare_class(State *state, u32 class) {
    while (class < SIZE_CLASSES && !state->spare[class])
        class++;
    return class;
}

/* Zeroed memory: the smallest spare block that fits, halved until it only just does. */
void *state_take(State *state, u64 size) {
    u32 wanted = class_of(size);
    while (first_spare_class(state, wanted) == SIZE_CLASSES)
        add_segment(state);
    u32 class = first_spare_class(state, wanted);
    void **block = (void **)state->spare[class];
    state->spare[class] = *block;
    *block = NULL;
    while (class > wanted) {
        class--;
        push_spare(state, (u8 *)block + (1ULL << class), class);
    }
    return (void *)block;
}

void state_give(State *state, void *block, u64 size) {
    memset(block, 0, size);
    push_spare(state, block, class_of(size));
}

/* An array with room for `needed` bytes: the same one, or else a larger copy. */
void *state_fit(State *state, void *array, u64 *capacity, u64 needed) {
    if (needed <= *capacity)
        return array;
    void *larger = state_take(state, needed);
    if (array) {
        memcpy(larger, array, *capacity);
        state_give(state, array, *capacity);
    }
    *capacity = 1ULL << class_of(needed);
    return larger;
}

/* The record with a number. It starts as zeros. */
HOT void *state_nth(State *state, Numbered *numbered, u64 number, u64 size) {
    u64 needed = (number + 1) * sizeof(void *);
    if (needed <= numbered->capacity && numbered->records[number])
        return numbered->records[number];
    numbered->records =
        (void **)state_fit(state, (void *)numbered->records, &numbered->capacity, needed);
    if (!numbered->records[number])
        numbered->records[number] = state_take(state, size);
    return numbered->records[number];
}

void buffer_init(Buffer *buffer) {
    buffer->bytes = buffer->small;
    buffer->size = 0;
    buffer->capacity = sizeof buffer->small;
}

/* Add `size` bytes to a buffer, and return where they start. */
void *buffer_extend(State *state, Buffer *buffer, u64 size) {
    if (buffer->size + size > buffer->capacity) {
        bool is_small = buffer->bytes == buffer->small;
        buffer->capacity = max(2 * buffer->capacity, buffer->size + size);
        u8 *larger = realloc(is_small ? NULL : buffer->bytes, buffer->capacity);
        if (!larger)
            give_up(state->segments);
        if (is_small)
            memcpy(larger, buffer->small, buffer->size);
        buffer->bytes = larger;
    }
    buffer->size += size;
    return buffer->bytes + buffer->size - size;
}

void buffer_append(State *state, Buffer *buffer, u64 word) {
    memcpy(buffer_extend(state, buffer, sizeof word), &word, sizeof word);
}

void buffer_free(Buffer *buffer) {
    if (buffer->bytes != buffer->small)
        free(buffer->bytes);
}

bool state_is_same(const void *a, const void *b, u64 size) {
    return memcmp(a, b, size) == 0;
}
