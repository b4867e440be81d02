#pragma once
#include "kernel/process/clock.h"
#include "machine/cpu.h"
#include "machine/ranges.h"
#include "machine/twister.h"

typedef struct Scheduler {
    Clock clock;
    Twister *random;
    u64 quantum;
    u64 slice_end;
    u64 switches;
    Context **ready; /* in order of their numbers */
    u64 ready_count, capacity;
    Range *waiters;
    Range *lines;   /* at condition variables and barriers. See conditions.c */
    u64 next_wake;  /* in nanoseconds: when a sleeper must be looked at */
    u64 stop_at;    /* in instructions: when the kernel has something else to do */
    bool may_block; /* a thread may start to wait for a lock without the kernel's seeing to it */
    u32 paused;     /* a thread that runs only if no other can, */
    u64 pause_end;  /* until this many instructions have run */
} Scheduler;

/* A thread waits on a *channel*, as in xv6: any number that whoever will wake it knows too. */
typedef struct Waiter {
    Range node; /* its channel, and then its thread */
    Context *context;
    const char *what;
    Value lock; /* a handle, if it waits for a lock in guest memory */
    u32 holder; /* of that lock */
    u64 deadline;
} Waiter;

void scheduler_add(Cpu *cpu, Context *context);
void scheduler_remove(Cpu *cpu, Context *context);
u64 channel_of(Cpu *cpu, Value lock);
void block_for_lock(Cpu *cpu, Value lock, const char *what, u32 holder, u64 deadline);
void unblock(Cpu *cpu, Context *context);
void wake_for_lock(Cpu *cpu, Value lock);
