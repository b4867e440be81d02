/* There is one policy and one priority. As for any user but root, asking for more is refused. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>

#include "library.h"

enum { HIGHEST_PRIORITY = 99 };

static int fail(int error) {
    errno = error;
    return -1;
}

static int is_real_time(int policy) {
    return policy == SCHED_FIFO || policy == SCHED_RR;
}

LIBC int sched_get_priority_min(int policy) {
    return policy < SCHED_OTHER || policy > SCHED_IDLE ? fail(EINVAL) : is_real_time(policy);
}

LIBC int sched_get_priority_max(int policy) {
    return is_real_time(policy) ? HIGHEST_PRIORITY : sched_get_priority_min(policy);
}

static int error_for(int policy, int priority) {
    if (is_real_time(policy))
        return priority > 0 && priority <= HIGHEST_PRIORITY ? EPERM : EINVAL;
    return policy == SCHED_OTHER && !priority ? 0 : EINVAL;
}

LIBC int sched_getscheduler(pid_t pid) {
    if (pid < 0)
        return fail(EINVAL);
    return pid && kill(pid, 0) ? -1 : SCHED_OTHER;
}

LIBC int sched_setscheduler(pid_t pid, int policy, const struct sched_param *wanted) {
    if (sched_getscheduler(pid) < 0)
        return -1;
    int error = error_for(policy, wanted->sched_priority);
    return error ? fail(error) : 0;
}

LIBC int sched_getparam(pid_t pid, struct sched_param *found) {
    found->sched_priority = 0;
    return sched_getscheduler(pid);
}

LIBC int sched_setparam(pid_t pid, const struct sched_param *wanted) {
    return sched_setscheduler(pid, SCHED_OTHER, wanted);
}

LIBC int pthread_getschedparam(pthread_t thread, int *policy, struct sched_param *found) {
    *policy = SCHED_OTHER;
    return sched_getparam(0, found);
}

LIBC int pthread_setschedparam(pthread_t thread, int policy, const struct sched_param *wanted) {
    return error_for(policy, wanted->sched_priority);
}

LIBC int pthread_setschedprio(pthread_t thread, int priority) {
    return error_for(SCHED_OTHER, priority);
}
