/* makecontext. It only notes what to run: the kernel makes the context when it is first resumed. */
#define _GNU_SOURCE
#include <stdarg.h>
#include <stdlib.h>
#include <ucontext.h>

#include "library.h"

enum { MOST_ARGUMENTS = 12 };

/* In place of the registers. Up to `stack`, this is a Place of libc/jumps.py that has no key. */
struct beginning {
    unsigned long no_key;
    void (*start)(ucontext_t *);
    unsigned long no_pc, stack_size, no_mask;
    void *stack;
    void (*function)(void);
    ucontext_t *link;
    void *arguments[MOST_ARGUMENTS];
};

typedef void (*with_arguments)(void *, void *, void *, void *, void *, void *, void *, void *,
                               void *, void *, void *, void *);

_Noreturn void __sim_end_context(const ucontext_t *link);

static void start_context(ucontext_t *context) {
    struct beginning *made = (struct beginning *)&context->uc_mcontext;
    ucontext_t *link = made->link;
    void **a = made->arguments;
    ((with_arguments)made->function)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9],
                                     a[10], a[11]);
    if (link)
        __sim_end_context(link);
    exit(0);
}

/* The arguments are meant to be ints, but programs pass pointers, as x86-64 lets them. */
LIBC void makecontext(ucontext_t *context, void (*function)(), int count, ...) {
    struct beginning *made = (struct beginning *)&context->uc_mcontext;
    *made = (struct beginning){
        .start = start_context,
        .stack_size = context->uc_stack.ss_size,
        .stack = context->uc_stack.ss_sp,
        .function = function,
        .link = context->uc_link,
    };
    va_list list;
    va_start(list, count);
    for (int i = 0; i < count && i < MOST_ARGUMENTS; i++)
        made->arguments[i] = va_arg(list, void *);
    va_end(list);
}
