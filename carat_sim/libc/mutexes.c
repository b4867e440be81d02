/* Mutexes, read-write locks and semaphores. Only one thread runs at a time, and a library call is
 * one instruction, so none of this needs to be atomic. threads.py adds time limits. */
#include "libc/mutexes.h"

u32 get_field(Cpu *cpu, u32 lock, u64 field) {
    u32 value = 0;
    u64 address = reach_by(cpu, lock, field * sizeof value, sizeof value, READ);
    user_load(cpu, address, &value, sizeof value);
    return value;
}

void set_field(Cpu *cpu, u32 lock, u64 field, u32 value) {
    write_by(cpu, lock, field * sizeof value, &value, sizeof value);
}

void must_wait(Cpu *cpu, u32 lock, const char *what, u32 holder, u64 deadline) {
    Value pointer = cpu->arguments[lock];
    cpu_trap(cpu, (Trap){.kind = BLOCKED,
                         .pointer = pointer,
                         .reason = what,
                         .holder = holder,
                         .deadline = deadline});
}

/* A mutex is three ints. */
enum { TYPE, HOLDER, DEPTH };
enum { RECURSIVE = 1, ERROR_CHECKING = 2 };

static void set_holder(Cpu *cpu, u32 mutex, u32 holder, u32 depth) {
    u32 fields[] = {holder, depth};
    write_by(cpu, mutex, HOLDER * sizeof holder, fields, sizeof fields);
}

static bool take_mutex(Cpu *cpu, u32 mutex) {
    u32 me = cpu->context->thread;
    u32 holder = get_field(cpu, mutex, HOLDER);
    if (holder && (holder != me || get_field(cpu, mutex, TYPE) != RECURSIVE))
        return false;
    set_holder(cpu, mutex, me, get_field(cpu, mutex, DEPTH) + 1);
    return true;
}

u32 mutex_lock(Cpu *cpu, u32 mutex) {
    if (take_mutex(cpu, mutex))
        return 0;
    u32 holder = get_field(cpu, mutex, HOLDER);
    if (holder == cpu->context->thread && get_field(cpu, mutex, TYPE) == ERROR_CHECKING)
        return WOULD_DEADLOCK;
    must_wait(cpu, mutex, "mutex", holder, NEVER);
    return 0;
}

u32 mutex_unlock(Cpu *cpu, u32 mutex) {
    if (get_field(cpu, mutex, TYPE) && get_field(cpu, mutex, HOLDER) != cpu->context->thread)
        return NOT_PERMITTED;
    u32 depth = get_field(cpu, mutex, DEPTH);
    if ((int)depth > 1) {
        set_field(cpu, mutex, DEPTH, depth - 1);
    } else {
        set_holder(cpu, mutex, 0, 0);
        wake_for_lock(cpu, cpu->arguments[mutex]);
    }
    return 0;
}

void libc_pthread_mutex_trylock(Cpu *cpu) {
    give(cpu, take_mutex(cpu, 0) ? 0 : BUSY);
}

void libc_pthread_mutex_lock(Cpu *cpu) {
    give(cpu, mutex_lock(cpu, 0));
}

void libc_pthread_mutex_unlock(Cpu *cpu) {
    give(cpu, mutex_unlock(cpu, 0));
}

/* A read-write lock is one int: the number of readers, or WRITER. A spin lock only has writers. */
enum { WRITER = -1 };

static bool take_for_reading(Cpu *cpu) {
    int readers = (int)get_field(cpu, 0, 0);
    if (readers != WRITER)
        set_field(cpu, 0, 0, readers + 1);
    return readers != WRITER;
}

static bool take_for_writing(Cpu *cpu) {
    bool is_free = !get_field(cpu, 0, 0);
    if (is_free)
        set_field(cpu, 0, 0, WRITER);
    return is_free;
}

void libc_pthread_rwlock_tryrdlock(Cpu *cpu) {
    give(cpu, take_for_reading(cpu) ? 0 : BUSY);
}

void libc_pthread_rwlock_trywrlock(Cpu *cpu) {
    give(cpu, take_for_writing(cpu) ? 0 : BUSY);
}

void libc_pthread_rwlock_rdlock(Cpu *cpu) {
    if (!take_for_reading(cpu))
        must_wait(cpu, 0, "lock", 0, NEVER);
    give(cpu, 0);
}

void libc_pthread_rwlock_wrlock(Cpu *cpu) {
    if (!take_for_writing(cpu))
        must_wait(cpu, 0, "lock", 0, NEVER);
    give(cpu, 0);
}

void libc_pthread_rwlock_unlock(Cpu *cpu) {
    int readers = (int)get_field(cpu, 0, 0);
    set_field(cpu, 0, 0, readers > 0 ? readers - 1 : 0);
    wake_for_lock(cpu, cpu->arguments[0]);
    give(cpu, 0);
}

/* A semaphore is one int: its value. */

void libc_sem_wait(Cpu *cpu) {
    u32 value = get_field(cpu, 0, 0);
    if (value)
        set_field(cpu, 0, 0, value - 1);
    else
        must_wait(cpu, 0, "semaphore", 0, NEVER);
    give(cpu, 0);
}

void libc_sem_post(Cpu *cpu) {
    u32 value = get_field(cpu, 0, 0);
    if (value >= INT32_MAX) {
        cpu->context->library->set_errno(OVERFLOW);
        give(cpu, -1);
        return;
    }
    set_field(cpu, 0, 0, value + 1);
    wake_for_lock(cpu, cpu->arguments[0]);
    give(cpu, 0);
}

/* For the lock of a stream. */
void libc___sim_thread(Cpu *cpu) {
    give(cpu, cpu->context->thread);
}
