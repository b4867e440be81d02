/* Linked only with a program that gives a thread a stack. It then replaces two functions of
 * threads.c, so that such a thread goes on in a context on that stack. */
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

/* As threads.c has them, and then the stack. */
typedef struct {
    int is_detached;
    size_t stack_size;
    void *stack;
} Attributes;

int pthread_attr_init(pthread_attr_t *attributes) {
    *(Attributes *)attributes = (Attributes){0};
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

static void begin(routine start, void *argument, stack_t *stack) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = *stack;
    context.uc_link = NULL;
    free(stack);
    if (!context.uc_stack.ss_sp)
        run(start, argument);
    makecontext(&context, (void (*)(void))run, 2, start, argument);
    setcontext(&context);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *given, routine start, void *argument) {
    Attributes attributes = given ? *(const Attributes *)given : (Attributes){0};
    stack_t *stack = malloc(sizeof *stack);
    if (!stack)
        return EAGAIN;
    *stack = (stack_t){.ss_sp = attributes.stack, .ss_size = attributes.stack_size};
    int error = __sim_thread_start(thread, begin, start, argument, stack);
    if (error)
        free(stack);
    return error || !attributes.is_detached ? error : pthread_detach(*thread);
}
