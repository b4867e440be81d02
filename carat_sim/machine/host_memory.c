/* Commit on demand, for Windows. It charges a process for all the memory that it has committed,
 * touched or not, so ours is only reserved. The first touch of a chunk faults, and this handler
 * commits the chunk and has the access made again, as a kernel's own page-fault handler would. */
#include "machine/base.h"

enum { MOST_RESERVATIONS = 4096 };

typedef struct {
    u64 start;
    u64 size; /* 0 if this slot is free */
} Reservation;

typedef struct {
    void *(*virtual_alloc)(u64 address, u64 size, u32 kind, u32 protection); /* Windows's */
    void (*exhausted)(void);                                                 /* does not return */
    Reservation reserved[MOST_RESERVATIONS];
} HostMemory;

/* The start of Windows's EXCEPTION_RECORD, as it is for an access violation. */
typedef struct {
    u32 code;
    u32 flags;
    void *nested;
    void *instruction;
    u32 parameter_count;
    u64 access;
    u64 address;
} HostFault;

static const u32 host_access_violation = 0xC0000005;
enum { HOST_COMMIT = 0x1000, HOST_READ_WRITE = 4 };
enum { HOST_TRY_AGAIN = -1, HOST_NOT_OURS = 0 };

static HostMemory *host_memory;

void host_memory_watch(HostMemory *memory) {
    host_memory = memory;
}

static bool is_reserved_by_us(u64 address) {
    for (u32 slot = 0; slot < MOST_RESERVATIONS; slot++) {
        Reservation *each = &host_memory->reserved[slot];
        if (address - each->start < each->size)
            return true;
    }
    return false;
}

/* Windows calls this for each exception in the process, before any other handler. */
int host_memory_fault(HostFault **faults) {
    HostFault *fault = faults[0];
    if (fault->code != host_access_violation || !is_reserved_by_us(fault->address))
        return HOST_NOT_OURS;
    u64 chunk = round_down(fault->address, CHUNK);
    if (!host_memory->virtual_alloc(chunk, CHUNK, HOST_COMMIT, HOST_READ_WRITE))
        host_memory->exhausted();
    return HOST_TRY_AGAIN;
}
