/* Condition variables and barriers. Each has a line of threads, and the lowest number goes first.
 *
 * A place in line is more than a wait: a thread keeps it while it runs a signal's handler. */
#include "libc/mutexes.h"

typedef struct Ticket {
    Range node; /* the line's channel, and then its thread */
    Context *context;
    u64 deadline;
    bool is_in_line;
    bool is_called;
} Ticket;

static void join_line(Cpu *cpu, u64 deadline) {
    Context *context = cpu->context;
    /* A handler that jumps away leaves its thread's ticket in line, so the key needs more. */
    u64 order = (u64)context->thread << 32 | (u32)instructions_now(cpu);
    Ticket *ticket = state_take(cpu->state, sizeof *ticket);
    *ticket = (Ticket){{channel_of(cpu, cpu->arguments[0]), order}, context, deadline, true};
    tree_insert(&cpu->scheduler->lines, &ticket->node);
    context->ticket = ticket;
}

static void leave_line(Cpu *cpu, Ticket *ticket) {
    if (ticket->is_in_line)
        tree_remove(&cpu->scheduler->lines, &ticket->node);
    ticket->is_in_line = false;
}

static void hand_in_ticket(Cpu *cpu) {
    state_give(cpu->state, cpu->context->ticket, sizeof(Ticket));
    cpu->context->ticket = NULL;
}

static bool is_late(Cpu *cpu, const Ticket *ticket) {
    return ticket->deadline <= instructions_now(cpu) + cpu->idle;
}

/* After a fork under paging, parent and child each have their own lock at the same address. */
static bool is_same_lock(Cpu *cpu, const Ticket *ticket) {
    const Allocation *block = table_owner(cpu->table, cpu->arguments[0]);
    bool is_copied = block && block->has_holders && !block->is_shared;
    return !is_copied || ticket->context->process == cpu->context->process;
}

static void call_from_line(Cpu *cpu, u64 most) {
    if (!cpu->scheduler->lines || has_trapped(cpu))
        return;
    u64 channel = channel_of(cpu, cpu->arguments[0]);
    Range *next = tree_ceiling(&cpu->scheduler->lines, channel, 0);
    while (most && next && next->start == channel) {
        Ticket *ticket = (Ticket *)next;
        next = next->next;
        const Waiter *waiter = ticket->context->waiter;
        bool has_gone = !ticket->context->top || (!waiter && is_late(cpu, ticket));
        if (has_gone || !is_same_lock(cpu, ticket))
            continue;
        ticket->is_called = true;
        leave_line(cpu, ticket);
        if (waiter && waiter->node.start == channel)
            unblock(cpu, ticket->context);
        most--;
    }
}

/* The arguments are the condition variable and its mutex. */
static u32 wait_for_condition(Cpu *cpu, u64 deadline, bool is_cancelled) {
    Ticket *ticket = cpu->context->ticket;
    if (!ticket) {
        u32 error = mutex_unlock(cpu, 1);
        if (error || has_trapped(cpu))
            return error;
        join_line(cpu, deadline);
        must_wait(cpu, 0, "condition variable", 0, deadline);
        return 0;
    }
    bool is_called = ticket->is_called;
    if (!is_called && !is_late(cpu, ticket) && !is_cancelled) {
        must_wait(cpu, 0, "condition variable", 0, ticket->deadline);
        return 0;
    }
    leave_line(cpu, ticket);
    mutex_lock(cpu, 1);
    if (!has_trapped(cpu))
        hand_in_ticket(cpu);
    return is_called ? 0 : TIMED_OUT;
}

void libc_pthread_cond_wait(Cpu *cpu) {
    if (!cpu->context->ticket)
        get_field(cpu, 0, 0); /* so that a bad pointer is a fault */
    give(cpu, wait_for_condition(cpu, NEVER, false));
}

/* For threads.py, which has worked out two more arguments. */
void libc___sim_cond_wait(Cpu *cpu) {
    give(cpu, wait_for_condition(cpu, argument(cpu, 2), argument(cpu, 3)));
}

void libc_pthread_cond_signal(Cpu *cpu) {
    get_field(cpu, 0, 0);
    call_from_line(cpu, 1);
    give(cpu, 0);
}

void libc_pthread_cond_broadcast(Cpu *cpu) {
    get_field(cpu, 0, 0);
    call_from_line(cpu, EVERYTHING);
    give(cpu, 0);
}

/* A barrier is two ints. */
enum { EXPECTED, ARRIVED };
enum { SERIAL_THREAD = -1 };

void libc_pthread_barrier_wait(Cpu *cpu) {
    if (!cpu->context->ticket) {
        int arrived = (int)get_field(cpu, 0, ARRIVED) + 1;
        bool is_last = arrived >= (int)get_field(cpu, 0, EXPECTED);
        set_field(cpu, 0, ARRIVED, is_last ? 0 : arrived);
        if (is_last || has_trapped(cpu)) {
            call_from_line(cpu, EVERYTHING);
            give(cpu, SERIAL_THREAD);
            return;
        }
        join_line(cpu, NEVER);
    }
    if (cpu->context->ticket->is_called)
        hand_in_ticket(cpu);
    else
        must_wait(cpu, 0, "barrier", 0, NEVER);
    give(cpu, 0);
}
