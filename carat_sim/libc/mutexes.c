/* Taking and releasing a mutex. The kernel does the waiting and the waking. */
#include "libc/library.h"

typedef enum { TYPE, HOLDER, DEPTH } Field; /* a mutex is these three ints */
enum { RECURSIVE = 1, ERROR_CHECKING = 2 };
enum { NOT_PERMITTED = 1, BUSY = 16, WOULD_DEADLOCK = 35 }; /* as in errno.h */

static u32 get_field(Cpu *cpu, Field field) {
    u32 value = 0;
    if (has_trapped(cpu))
        return value;
    BUFFER(bytes);
    read_by(cpu, 0, field * sizeof value, sizeof value, &bytes);
    if (!has_trapped(cpu))
        memcpy(&value, bytes.bytes, sizeof value);
    return value;
}

static void set_fields(Cpu *cpu, Field first, const u32 *values, u64 count) {
    write_by(cpu, 0, first * sizeof *values, values, count * sizeof *values);
}

static bool take_mutex(Cpu *cpu) {
    u32 me = cpu->context->thread;
    u32 holder = get_field(cpu, HOLDER);
    if (holder && (holder != me || get_field(cpu, TYPE) != RECURSIVE))
        return false;
    set_fields(cpu, HOLDER, (u32[]){me, get_field(cpu, DEPTH) + 1}, 2);
    return true;
}

void libc_pthread_mutex_trylock(Cpu *cpu) {
    give(cpu, take_mutex(cpu) ? 0 : BUSY);
}

void libc_pthread_mutex_lock(Cpu *cpu) {
    Value mutex = cpu->arguments[0];
    if (take_mutex(cpu)) {
        give(cpu, 0);
        return;
    }
    u32 holder = get_field(cpu, HOLDER);
    if (holder == cpu->context->thread && get_field(cpu, TYPE) == ERROR_CHECKING)
        give(cpu, WOULD_DEADLOCK);
    else
        cpu->context->library->wait_for_mutex(mutex.bits, mutex.identity, holder);
}

void libc_pthread_mutex_unlock(Cpu *cpu) {
    Value mutex = cpu->arguments[0];
    if (get_field(cpu, TYPE) && get_field(cpu, HOLDER) != cpu->context->thread) {
        give(cpu, NOT_PERMITTED);
        return;
    }
    u32 depth = get_field(cpu, DEPTH);
    if ((int)depth > 1) {
        set_fields(cpu, DEPTH, (u32[]){depth - 1}, 1);
    } else {
        set_fields(cpu, HOLDER, (u32[]){0, 0}, 2);
        if (cpu->lock_waiters)
            cpu->context->library->mutex_is_free(mutex.bits, mutex.identity);
    }
    give(cpu, 0);
}
