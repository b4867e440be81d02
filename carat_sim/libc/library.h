/* The library functions that programs call most, which native code calls without leaving.
 *
 * `libc_NAME` takes its arguments from the CPU, and leaves its result in the first of them.
 * in_c.py gives each one's C type. Like those in Python, it starts again after any trap. */
#pragma once
#include "kernel/checker/library_calls.h"
#include "kernel/memory/user_memory.h"

enum { USUAL_RANDOM_WORDS = 31, MOST_RANDOM_WORDS = 63 };

/* With one word it is a linear congruential generator. With none it has not been seeded. */
typedef struct {
    u16 count, next;
    u32 words[MOST_RANDOM_WORDS];
} Random;

/* As in errno.h. */
enum {
    NOT_PERMITTED = 1,
    BUSY = 16,
    BAD_ARGUMENT = 22,
    OUT_OF_RANGE = 34,
    WOULD_DEADLOCK = 35,
    OVERFLOW = 75,
    TIMED_OUT = 110,
};

/* What one process's library keeps between calls. */
typedef struct Library {
    u64 rand, rand48;
    Random random;
    bool is_like_musl;
    struct Console *console;
    void (*set_errno)(u32 number);
    void (*decode)(u32 routine);
} Library;

static inline u64 argument(const Cpu *cpu, u32 position) {
    return cpu->arguments[position].bits;
}

/* The address `offset` bytes on from an argument, for an access that its own object must allow. */
static inline u64 reach_by(Cpu *cpu, u32 position, u64 offset, u64 size, Access access) {
    Value pointer = cpu->arguments[position];
    if (cpu->locals)
        check_for_library(cpu, pointer.identity, pointer.bits + offset, size, access, AS_ARGUMENT);
    return pointer.bits + offset;
}

static inline void copy_between(Cpu *cpu, u32 target, u32 source, u64 size) {
    Value to = cpu->arguments[target];
    Value from = cpu->arguments[source];
    if (cpu->locals)
        check_library_copy(cpu, to.identity, to.bits, from.identity, from.bits, size);
    user_copy(cpu, to.bits, from.bits, size, false);
}

static inline void read_by(Cpu *cpu, u32 position, u64 offset, u64 size, Buffer *bytes) {
    user_read(cpu, reach_by(cpu, position, offset, size, READ), size, bytes);
}

static inline void write_by(Cpu *cpu, u32 position, u64 offset, const void *bytes, u64 size) {
    user_write(cpu, reach_by(cpu, position, offset, size, WRITE), bytes, size);
}

static inline void give(Cpu *cpu, u64 bits) {
    cpu->arguments[0] = (Value){bits};
}

void libc_aligned_alloc(Cpu *cpu);
Value heap_allocate(Cpu *cpu, u64 size, bool zero, bool is_roomy);
