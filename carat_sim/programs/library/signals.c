/* <signal.h>, apart from what only the kernel can do. */
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include "library.h"

typedef void (*informed_handler)(int, siginfo_t *, void *);

struct disposition {
    void *handler;
    unsigned long flags, mask;
    void *trampoline;
};

struct facts {
    void *value;
    int code, sender;
};

int __sim_sigaction(int number, const struct disposition *new, struct disposition *old);
int __sim_take_signal(const sigset_t *wanted, struct facts *facts, const struct timespec *timeout);
_Noreturn void __sim_sigreturn(unsigned long mask);

static void describe(siginfo_t *info, int number, struct facts facts) {
    *info = (siginfo_t){.si_signo = number, .si_code = facts.code};
    if (number != SIGCHLD && facts.code > 0 && facts.code != SI_KERNEL) {
        info->si_addr = facts.value;
        return;
    }
    info->si_pid = facts.sender;
    if (facts.code != SI_TIMER)
        info->si_uid = getuid();
    if (number == SIGCHLD)
        info->si_status = (int)(long)facts.value;
    else
        info->si_value.sival_ptr = facts.value;
}

/* The context that a handler is given leads back here, and so on to what was interrupted. */
static __attribute__((noinline)) unsigned long inform(informed_handler handler, unsigned long mask,
                                                      int number, struct facts facts) {
    siginfo_t info;
    ucontext_t context = {0};
    volatile int has_run = 0;
    describe(&info, number, facts);
    getcontext(&context);
    if (!has_run) {
        has_run = 1;
        context.uc_sigmask.__bits[0] = mask;
        handler(number, &info, &context);
    }
    return context.uc_sigmask.__bits[0];
}

/* The kernel calls this on top of the frame that a signal interrupts. */
static void run_handler(void *handler, int flags, unsigned long mask, int number, int code,
                        int sender, void *value) {
    if (flags & SA_SIGINFO)
        mask = inform((informed_handler)handler, mask, number, (struct facts){value, code, sender});
    else
        ((sighandler_t)handler)(number);
    __sim_sigreturn(mask);
}

LIBC int sigaction(int number, const struct sigaction *action, struct sigaction *previous) {
    struct disposition new = {.trampoline = (void *)run_handler};
    struct disposition old;
    if (action) {
        new.handler = (void *)action->sa_handler;
        new.flags = (unsigned)action->sa_flags;
        new.mask = action->sa_mask.__bits[0];
    }
    if (__sim_sigaction(number, action ? &new : NULL, &old))
        return -1;
    if (previous) {
        *previous = (struct sigaction){.sa_flags = (int)old.flags, .sa_mask = {{old.mask}}};
        previous->sa_handler = (sighandler_t)old.handler;
    }
    return 0;
}

LIBC sighandler_t signal(int number, sighandler_t handler) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    return sigaction(number, &action, &action) ? SIG_ERR : action.sa_handler;
}

LIBC int siginterrupt(int number, int interrupts) {
    struct sigaction action;
    if (sigaction(number, NULL, &action))
        return -1;
    action.sa_flags = interrupts ? action.sa_flags & ~SA_RESTART : action.sa_flags | SA_RESTART;
    return sigaction(number, &action, NULL);
}

/* Sets. Only their first word is used. */

static int fail(int error) {
    errno = error;
    return -1;
}

static unsigned long bit(int number) {
    return number > 0 && number < _NSIG ? 1UL << (number - 1) : 0;
}

LIBC int sigemptyset(sigset_t *set) {
    *set = (sigset_t){{0}};
    return 0;
}

LIBC int sigfillset(sigset_t *set) {
    *set = (sigset_t){{~0UL & ~(bit(32) | bit(33))}}; /* a C library keeps those two for itself */
    return 0;
}

LIBC int sigaddset(sigset_t *set, int number) {
    set->__bits[0] |= bit(number);
    return bit(number) ? 0 : fail(EINVAL);
}

LIBC int sigdelset(sigset_t *set, int number) {
    set->__bits[0] &= ~bit(number);
    return bit(number) ? 0 : fail(EINVAL);
}

LIBC int sigismember(const sigset_t *set, int number) {
    return (set->__bits[0] & bit(number)) != 0;
}

LIBC int sigisemptyset(const sigset_t *set) {
    return !set->__bits[0];
}

LIBC int sigprocmask(int how, const sigset_t *set, sigset_t *old) {
    int error = pthread_sigmask(how, set, old);
    return error ? fail(error) : 0;
}

LIBC int __libc_current_sigrtmin(void) {
    return 35;
}

LIBC int __libc_current_sigrtmax(void) {
    return _NSIG - 1;
}

/* Waiting and sending. */

LIBC int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout) {
    struct facts facts;
    int number = __sim_take_signal(set, &facts, timeout);
    if (number > 0 && info) {
        facts.code = facts.code == SI_TKILL ? SI_USER : facts.code; /* as glibc has it */
        describe(info, number, facts);
    }
    return number;
}

LIBC int sigwaitinfo(const sigset_t *set, siginfo_t *info) {
    return sigtimedwait(set, info, NULL);
}

LIBC int sigwait(const sigset_t *set, int *number) {
    do
        *number = sigwaitinfo(set, NULL);
    while (*number < 0);
    return 0;
}

LIBC int killpg(pid_t group, int number) {
    return group < 0 ? fail(EINVAL) : kill(-group, number);
}

LIBC unsigned alarm(unsigned seconds) {
    struct itimerval new = {.it_value.tv_sec = seconds};
    struct itimerval old;
    setitimer(ITIMER_REAL, &new, &old);
    return old.it_value.tv_sec + (old.it_value.tv_usec != 0);
}

LIBC unsigned ualarm(unsigned first, unsigned interval) {
    struct itimerval new = {.it_interval.tv_usec = interval, .it_value.tv_usec = first};
    struct itimerval old = {0};
    setitimer(ITIMER_REAL, &new, &old);
    return old.it_value.tv_sec * 1000000 + old.it_value.tv_usec;
}

/* Names. */

LIBC char *strsignal(int number) {
    static const char names[][25] = {
        "Unknown signal",
        "Hangup",
        "Interrupt",
        "Quit",
        "Illegal instruction",
        "Trace/breakpoint trap",
        "Aborted",
        "Bus error",
        "Floating point exception",
        "Killed",
        "User defined signal 1",
        "Segmentation fault",
        "User defined signal 2",
        "Broken pipe",
        "Alarm clock",
        "Terminated",
        "Stack fault",
        "Child exited",
        "Continued",
        "Stopped (signal)",
        "Stopped",
        "Stopped (tty input)",
        "Stopped (tty output)",
        "Urgent I/O condition",
        "CPU time limit exceeded",
        "File size limit exceeded",
        "Virtual timer expired",
        "Profiling timer expired",
        "Window changed",
        "I/O possible",
        "Power failure",
        "Bad system call",
    };
    return (char *)names[number > 0 && number <= SIGSYS ? number : 0];
}

LIBC void psignal(int number, const char *text) {
    fprintf(stderr, "%s%s%s\n", text ? text : "", text ? ": " : "", strsignal(number));
}
