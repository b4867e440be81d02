/* The attributes of a thread. A program that sets any gets this pthread_create in place of that of
 * threads.c. Stacks grow on demand, so most have nothing to change. */
#define _GNU_SOURCE
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <ucontext.h>

#include "library.h"

typedef void *(*routine)(void *);
int __sim_thread_start(pthread_t *, void (*)(routine, void *, stack_t *), routine, void *,
                       stack_t *);

enum { USUAL_STACK = 8 << 20, USUAL_GUARD = 4096 };

typedef struct {
    int is_detached, scope, is_explicit, policy, priority;
    size_t stack_size, guard_size;
    void *stack;
} Attributes;

LIBC int pthread_attr_init(pthread_attr_t *attributes) {
    *(Attributes *)attributes = (Attributes){.stack_size = USUAL_STACK, .guard_size = USUAL_GUARD};
    return 0;
}

LIBC int pthread_attr_destroy(pthread_attr_t *attributes) {
    return 0;
}

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have any
#define ATTRIBUTE(getter, setter, type, field, is_valid)                                           \
    LIBC int getter(const pthread_attr_t *attributes, type *value) {                               \
        *value = ((const Attributes *)attributes)->field;                                          \
        return 0;                                                                                  \
    }                                                                                              \
    LIBC int setter(pthread_attr_t *attributes, type value) {                                      \
        if (!(is_valid))                                                                           \
            return EINVAL;                                                                         \
        ((Attributes *)attributes)->field = value;                                                 \
        return 0;                                                                                  \
    }
// NOLINTEND(bugprone-macro-parentheses)

ATTRIBUTE(pthread_attr_getdetachstate, pthread_attr_setdetachstate, int, is_detached, !(value & ~1))
ATTRIBUTE(pthread_attr_getscope, pthread_attr_setscope, int, scope, !(value & ~1))
ATTRIBUTE(pthread_attr_getinheritsched, pthread_attr_setinheritsched, int, is_explicit,
          !(value & ~1))
ATTRIBUTE(pthread_attr_getschedpolicy, pthread_attr_setschedpolicy, int, policy,
          value >= SCHED_OTHER && value <= SCHED_RR)
ATTRIBUTE(pthread_attr_getstacksize, pthread_attr_setstacksize, size_t, stack_size,
          value >= PTHREAD_STACK_MIN)
ATTRIBUTE(pthread_attr_getguardsize, pthread_attr_setguardsize, size_t, guard_size, 1)

LIBC int pthread_attr_getschedparam(const pthread_attr_t *attributes, struct sched_param *found) {
    found->sched_priority = ((const Attributes *)attributes)->priority;
    return 0;
}

LIBC int pthread_attr_setschedparam(pthread_attr_t *attributes, const struct sched_param *wanted) {
    ((Attributes *)attributes)->priority = wanted->sched_priority;
    return 0;
}

LIBC int pthread_attr_setstack(pthread_attr_t *attributes, void *stack, size_t size) {
    if (size < PTHREAD_STACK_MIN)
        return EINVAL;
    ((Attributes *)attributes)->stack = stack;
    ((Attributes *)attributes)->stack_size = size;
    return 0;
}

LIBC int pthread_attr_getstack(const pthread_attr_t *attributes, void **stack, size_t *size) {
    *stack = ((const Attributes *)attributes)->stack;
    *size = ((const Attributes *)attributes)->stack_size;
    return 0;
}

static void run(routine start, void *argument) {
    pthread_exit(start(argument));
}

static __attribute__((noinline)) void run_on(stack_t *stack, routine start, void *argument) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = *stack;
    context.uc_link = NULL;
    free(stack);
    makecontext(&context, (void (*)(void))run, 2, start, argument);
    setcontext(&context);
}

static void begin(routine start, void *argument, stack_t *stack) {
    if (stack)
        run_on(stack, start, argument);
    run(start, argument);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *given, routine start, void *argument) {
    Attributes attributes = given ? *(const Attributes *)given : (Attributes){0};
    if (attributes.is_explicit && attributes.policy != SCHED_OTHER)
        return EPERM;
    stack_t *stack = attributes.stack ? malloc(sizeof *stack) : NULL;
    if (stack)
        *stack = (stack_t){.ss_sp = attributes.stack, .ss_size = attributes.stack_size};
    else if (attributes.stack)
        return EAGAIN;
    int error = __sim_thread_start(thread, begin, start, argument, stack);
    if (error)
        free(stack);
    return error || !attributes.is_detached ? error : pthread_detach(*thread);
}
