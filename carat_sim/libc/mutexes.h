#pragma once
#include "kernel/process/scheduler.h"
#include "libc/library.h"

/* A lock of any kind is a few ints in guest memory. `lock` is its place among the arguments. */
u32 get_field(Cpu *cpu, u32 lock, u64 field);
void set_field(Cpu *cpu, u32 lock, u64 field, u32 value);

/* The call cannot finish yet. It starts again once the lock's waiters have been woken. */
void must_wait(Cpu *cpu, u32 lock, const char *what, u32 holder, u64 deadline);

/* Each returns 0 or an error. */
u32 mutex_lock(Cpu *cpu, u32 mutex);
u32 mutex_unlock(Cpu *cpu, u32 mutex);
