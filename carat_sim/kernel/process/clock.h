#pragma once
#include "machine/cpu.h"

/* The processor time of a thread, or of a process. */
typedef struct Account {
    u64 time;
    u64 lately;              /* a thread's instructions since the clock last caught up */
    struct Account *next;    /* of the threads that have any */
    struct Account *process; /* a thread's */
} Account;

typedef struct Clock {
    Numbered threads, processes; /* their accounts */
    u32 last_thread, last_process;
    Account *latest;
    u64 charged;   /* the processor time that is in the accounts already */
    bool is_one;   /* every thread and process reads the whole machine's processor time */
    u64 caught_up; /* the instruction count at which it last did */
    u64 system_calls;
    u64 debt;                      /* see `clock_may_catch_up` */
    void (*ask_to_catch_up)(void); /* NULL if the clock only counts instructions */
} Clock;

void clock_charge(Cpu *cpu);
u64 clock_read(Cpu *cpu);
u64 clock_of_thread(Cpu *cpu, u32 number);
u64 clock_of_process(Cpu *cpu, u32 number);
