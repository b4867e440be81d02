#pragma once
#include "hardware/translation/mmus.h"

typedef struct {
    TableMemory *memory;
    u64 root;
    u64 transitions;
    u32 open_key; /* besides the application's, which is 0 */
    const char *(*explain_key)(u32 key);
} Toast;

/* What the table of domains says of an access. */
typedef struct {
    u32 key;
    const char *refusal; /* or NULL */
} PageOwner;

PageOwner toast_owner(Cpu *cpu, u64 address, Access access);
