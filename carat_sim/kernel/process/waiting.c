/* Waiting and waking. A thread that is woken makes its call again, and may have to wait again. */
#include "kernel/memory/synonyms.h"
#include "kernel/process/scheduler.h"
#include "runtime/allocations.h"

/* A lock is one lock, through whichever mapping it is reached. */
static Value lock_handle(Cpu *cpu, Value lock) {
    return handle_of(cpu, synonym_meaning(cpu, cpu->bus->domain, lock));
}

/* No move changes it. Locks are at least four bytes apart. */
u64 channel_of(Cpu *cpu, Value lock) {
    Value handle = lock_handle(cpu, lock);
    return handle.identity << 32 | (u32)(handle.bits / 4);
}

void block(Cpu *cpu, Context *context, u64 channel, const char *what, u64 deadline) {
    Waiter *waiter = state_take(cpu->state, sizeof *waiter);
    *waiter = (Waiter){{channel, context->thread}, context, what, .deadline = deadline};
    tree_insert(&cpu->scheduler->waiters, &waiter->node);
    context->waiter = waiter;
    scheduler_remove(cpu, context);
}

void block_for_lock(Cpu *cpu, Value lock, const char *what, u32 holder, u64 deadline) {
    Context *context = cpu->context;
    block(cpu, context, channel_of(cpu, lock), what, deadline);
    context->waiter->lock = lock_handle(cpu, lock);
    context->waiter->holder = holder;
}

void unblock(Cpu *cpu, Context *context) {
    tree_remove(&cpu->scheduler->waiters, &context->waiter->node);
    state_give(cpu->state, context->waiter, sizeof(Waiter));
    context->waiter = NULL;
    scheduler_add(cpu, context);
}

void wake(Cpu *cpu, u64 channel) {
    Range *each = tree_ceiling(&cpu->scheduler->waiters, channel, 0);
    while (each && each->start == channel) {
        Range *next = each->next;
        unblock(cpu, ((Waiter *)each)->context);
        each = next;
    }
}

/* A new lock is where an old one was. Whoever waited for that has nothing left to wake it. */
void abandon_waiters(Cpu *cpu, Value lock) {
    Range **waiters = &cpu->scheduler->waiters;
    u64 channel = *waiters ? channel_of(cpu, lock) : 0;
    Range *each = tree_ceiling(waiters, channel, 0);
    while (channel && each && each->start == channel) {
        tree_remove(waiters, each);
        each->start = 0;
        tree_insert(waiters, each);
        each = tree_ceiling(waiters, channel, 0);
    }
}

void wake_for_lock(Cpu *cpu, Value lock) {
    if (cpu->scheduler->waiters && !has_trapped(cpu))
        wake(cpu, channel_of(cpu, lock));
}
