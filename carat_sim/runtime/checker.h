/* The memory checker. It only watches: nothing here changes a count, or what the program sees.
 *
 * Beside a register that may hold bytes that were never written there is a *taint*:
 *
 *     | 48 bits: where those bytes came from | 16 bits: which of its bytes they are |
 *
 * A taint of 0 means none. `machine/checks/` says where these functions are called. */
#pragma once
#include "runtime/marks.h"

enum { TAINT_BITS = 16, ORIGINS = 1024, MOST_FIELDS = 4 };

typedef enum { OUT_OF_BOUNDS, AFTER_FREE, AFTER_RETURN, UNINITIALISED, MISMATCHED_FREE } Mistake;

/* What is done with some bytes. Only the last four must not depend on unwritten ones. */
typedef enum { TO_COPY, TO_BRANCH, AS_ADDRESS, AS_ARGUMENT, AS_OUTPUT } Purpose;

typedef struct {
    Mistake mistake;
    Value pointer;
    u64 size;
    Access access;
    Purpose purpose;
    u64 taint;
    u64 field_start, field_size; /* of the array in a struct that it has left */
    Family made, freed;
} Suspicion;

/* An array within a struct, which has been given to the library. */
typedef struct {
    u64 start, size;
    u64 reached; /* the end of the last access to it */
    u64 instruction;
} Field;

typedef struct Checker {
    RangeMap counts; /* of each mistake at each trace */
    u64 last_key, last_instruction;
    Value
        origins[ORIGINS]; /* the latest loads of unwritten bytes, each by its offset from the end */
    u64 origin_count;
    Field fields[MOST_FIELDS];
    void (*found)(u64 key, const Suspicion *suspicion); /* the first time that a key is counted */
} Checker;

void suspect(Cpu *cpu, Suspicion suspicion);
Allocation *check_bounds(Cpu *cpu, Identity identity, u64 address, u64 size, Access access);
void check_copy(Cpu *cpu, Identity target, u64 to, Identity source, u64 from, u64 size);
void check_new_block(Cpu *cpu, Identity identity);
void check_release(Cpu *cpu, const Allocation *block);
