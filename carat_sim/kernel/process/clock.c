/* The guest's clocks. `clock.py` says how they come to follow the modelled cycles. */
#include "kernel/process/scheduler.h"

enum { CATCH_UP_PERIOD = 1 << 18, MOST_AT_ONCE = 4096 };

static Account *account(Cpu *cpu, Numbered *accounts, u32 number) {
    return state_nth(cpu->state, accounts, number, sizeof(Account));
}

static u64 processor_time(const Cpu *cpu) {
    return instructions_now(cpu) + cpu->spun;
}

/* The time that has passed since the last charge was the running thread's. */
void clock_charge(Cpu *cpu) {
    Clock *clock = &cpu->scheduler->clock;
    u64 time = processor_time(cpu) - clock->charged;
    if (!time || !cpu->context)
        return;
    Account *thread = account(cpu, &clock->threads, cpu->context->thread);
    if (!thread->lately) {
        thread->process = account(cpu, &clock->processes, cpu->context->process);
        thread->next = clock->latest;
        clock->latest = thread;
    }
    thread->lately += time;
    thread->time += time;
    thread->process->time += time;
    clock->charged += time;
}

/* Move every clock on. The threads that have run share the time, by how long each ran. */
void clock_advance(Cpu *cpu, u64 time) {
    Clock *clock = &cpu->scheduler->clock;
    clock_charge(cpu);
    u64 whole = 0;
    for (Account *each = clock->latest; each; each = each->next)
        whole += each->lately;
    for (Account *each = clock->latest; each; each = each->next) {
        u64 share = (u64)((double)time * ((double)each->lately / (double)whole));
        each->time += share;
        each->process->time += share;
        each->lately = 0;
    }
    clock->latest = NULL;
    clock->charged += time;
    cpu->idle += time;
    cpu->spun += time;
}

/* Catching up is slow. So a program gets a stock of them, and then one in each period. */
bool clock_may_catch_up(Cpu *cpu) {
    Clock *clock = &cpu->scheduler->clock;
    u64 now = instructions_now(cpu);
    bool has_stock = clock->debt <= now + (u64)MOST_AT_ONCE * CATCH_UP_PERIOD;
    if (!clock->ask_to_catch_up || clock->caught_up == now || !has_stock)
        return false;
    clock->debt = max(clock->debt, now) + CATCH_UP_PERIOD;
    return true;
}

/* Nanoseconds since the run began. It may trap, for the kernel to catch the clock up first. */
u64 clock_read(Cpu *cpu) {
    if (clock_may_catch_up(cpu))
        cpu->scheduler->clock.ask_to_catch_up();
    return instructions_now(cpu) + cpu->idle;
}

static u64 time_of(Cpu *cpu, Numbered *accounts, u32 number) {
    clock_charge(cpu);
    return cpu->scheduler->clock.is_one ? processor_time(cpu)
                                        : account(cpu, accounts, number)->time;
}

u64 clock_of_thread(Cpu *cpu, u32 number) {
    return time_of(cpu, &cpu->scheduler->clock.threads, number);
}

u64 clock_of_process(Cpu *cpu, u32 number) {
    return time_of(cpu, &cpu->scheduler->clock.processes, number);
}

/* After exec, the new image has all the time that the old one used. */
void clock_hand_over(Cpu *cpu, u32 old, u32 successor) {
    Numbered *accounts = &cpu->scheduler->clock.processes;
    account(cpu, accounts, successor)->time = time_of(cpu, accounts, old);
}
