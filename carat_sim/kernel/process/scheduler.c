/* The scheduler's choice, which the timer interrupt makes without leaving native code. */
#include "kernel/process/scheduler.h"
#include "kernel/memory/space.h"

/* Where a thread is, or would go, in the list of those that are ready. */
static u64 place_in_line(const Scheduler *scheduler, const Context *context) {
    u64 low = 0;
    u64 high = scheduler->ready_count;
    while (low < high) {
        u64 middle = (low + high) / 2;
        if (scheduler->ready[middle]->thread < context->thread)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void scheduler_add(Cpu *cpu, Context *context) {
    Scheduler *scheduler = cpu->scheduler;
    u64 needed = (scheduler->ready_count + 1) * sizeof(Context *);
    scheduler->ready =
        (Context **)state_fit(cpu->state, (void *)scheduler->ready, &scheduler->capacity, needed);
    u64 place = place_in_line(scheduler, context);
    u64 later = scheduler->ready_count++ - place;
    Context **at = scheduler->ready + place;
    memmove((void *)(at + 1), (void *)at, later * sizeof(Context *));
    *at = context;
}

void scheduler_remove(Cpu *cpu, Context *context) {
    Scheduler *scheduler = cpu->scheduler;
    u64 place = place_in_line(scheduler, context);
    u64 later = --scheduler->ready_count - place;
    Context **at = scheduler->ready + place;
    memmove((void *)at, (void *)(at + 1), later * sizeof(Context *));
}

/* Threads are dealt out to the cores in turn, and stay there. */
u32 scheduler_core_of(Cpu *cpu, u32 thread) {
    return (thread - 1) % cpu->bus->cores;
}

/* Give a slice of random length to a random thread that is ready. */
void scheduler_choose(Cpu *cpu) {
    Scheduler *scheduler = cpu->scheduler;
    u64 slice = 1 + twister_below(scheduler->random, 2 * scheduler->quantum - 1);
    scheduler->slice_end = end_of(cpu->counts.instructions, slice);
    u64 place = twister_below(scheduler->random, scheduler->ready_count);
    bool is_paused = scheduler->ready[place]->thread == scheduler->paused;
    if (is_paused && cpu->counts.instructions < scheduler->pause_end)
        place = (place + 1) % scheduler->ready_count;
    Context *chosen = scheduler->ready[place];
    clock_charge(cpu);
    scheduler->switches += cpu->context && chosen != cpu->context;
    cpu->context = chosen;
    space_note_run(cpu, chosen);
}

/* The running thread's slice has ended, or it has trapped to wait for a lock. Returns whether
 * native code can simply go on with the next thread. */
bool scheduler_next_turn(Cpu *cpu) {
    Scheduler *scheduler = cpu->scheduler;
    u64 now = cpu->counts.instructions;
    if (now >= scheduler->stop_at || now + cpu->idle >= scheduler->next_wake)
        return false;
    if (now < scheduler->slice_end && cpu->trap.kind != BLOCKED) /* the kernel ended it early */
        return false;
    if (cpu->trap.kind == BLOCKED) {
        if (!scheduler->may_block || scheduler->ready_count == 1)
            return false;
        cpu->trap.kind = NO_TRAP;
        block_for_lock(cpu, cpu->trap.pointer, cpu->trap.reason, cpu->trap.holder, NEVER);
    }
    const Context *last = cpu->context;
    scheduler_choose(cpu);
    const Context *next = cpu->context;
    if (!next->top || next->needs_kernel || next->process != last->process ||
        next->on_accelerator != last->on_accelerator)
        return false;
    bus_move_to(cpu, scheduler_core_of(cpu, next->thread), next->on_accelerator);
    cpu->turn_end = min(scheduler->slice_end, scheduler->stop_at);
    return true;
}
