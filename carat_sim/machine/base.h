/* What every mechanism uses. mechanisms.py defines PAGE, SWAPPED and the like on the command
 * line, and reads each struct and function from this source, with DECLARING defined. */
#pragma once

#ifdef DECLARING
#define SHORTCUT
#define HOT
#define FLAT
#define APART
#define RARE
#define KEEPS_REGISTERS
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A shortcut is inlined into native code. It calls nothing but other shortcuts. */
#define SHORTCUT __attribute__((always_inline))

/* A step that every miss takes is inlined into the others. What is APART or RARE is kept out. */
#define HOT __attribute__((always_inline))
#define FLAT __attribute__((flatten)) /* all that it calls is inlined into it */
#define APART __attribute__((noinline))
#define RARE __attribute__((noinline, cold))

/* Its caller need not save any register. A caller that does not know this can still call it. */
#define KEEPS_REGISTERS __attribute__((noinline, preserve_most))

/* The host's C library, whose headers the user need not have. */
void *realloc(void *block, size_t size);
void free(void *block);
void *memcpy(void *target, const void *source, size_t size);
void *memmove(void *target, const void *source, size_t size);
void *memset(void *target, int byte, size_t size);
void *memchr(const void *start, int byte, size_t size);
int memcmp(const void *a, const void *b, size_t size);
#endif

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int64_t i64;

/* A kind of access, or a permission. Each level includes the ones below it. */
typedef enum { NONE, READ, WRITE } Access;

/* The allocation that a value came from: its number, perhaps with NEGATED. 0 means none. */
typedef u64 Identity;

typedef struct {
    u64 bits;
    Identity identity;
} Value;

#define NOWHERE UINT64_MAX
#define EVERYTHING UINT64_MAX
#define NEVER UINT64_MAX

static inline u64 min(u64 a, u64 b) {
    return a < b ? a : b;
}

static inline u64 max(u64 a, u64 b) {
    return a > b ? a : b;
}

/* `unit` is a power of two. */
static inline u64 round_down(u64 value, u64 unit) {
    return value & -unit;
}

static inline u64 round_up(u64 value, u64 unit) {
    return round_down(value + unit - 1, unit);
}

/* How many bits it takes to write a number. */
static inline u32 bit_length(u64 value) {
    return value ? 64 - __builtin_clzll(value) : 0;
}

/* Whether all of an access lies in [start, end). Signs spare it a test for wrapping. */
static inline bool covers(u64 start, u64 end, u64 address, u64 size) {
    return (i64)address >= (i64)start && (i64)address <= (i64)end - (i64)size;
}

/* The end of a range, or of all addresses if it would wrap. */
static inline u64 end_of(u64 start, u64 size) {
    return start + min(size, EVERYTHING - start);
}
