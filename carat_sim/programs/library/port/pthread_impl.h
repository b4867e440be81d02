/* What posix_spawn and the temporary names need of threads. */
#pragma once
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "syscall.h"

#define SIGALL_SET (&(sigset_t){{~0UL}})
#define __pthread_self() (&(struct { int tid; }){(int)syscall(SYS_gettid)})

pid_t __sim_fork(void);

/* The child tells its parent everything through a pipe, so it need not share memory. */
static inline int __clone(int (*child)(void *), void *stack, int flags, void *argument) {
    pid_t pid = __sim_fork();
    if (!pid)
        _exit(child(argument));
    return (int)negated(pid);
}

/* So no handler can harm the parent, and exec will reset them all. */
static inline void __get_handler_set(sigset_t *set) {
    sigemptyset(set);
}
