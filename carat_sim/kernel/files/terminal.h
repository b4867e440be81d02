/* Standard input comes a line at a time, and a program may flush each line that it prints. So that
 * such calls are quick, `terminal.py` sets this up after one of them, for the next few. */
#pragma once
#include "machine/cpu.h"

enum { STAGED_BYTES = 1 << 15 };

typedef struct {
    const Context *context; /* that may use it, or NULL */
    u32 descriptor;
    u64 start, length; /* in all of the input or the output */
    u8 bytes[STAGED_BYTES];
} Staged;

typedef struct Console {
    u64 consumed; /* of the input */
    Staged input, output;
} Console;
