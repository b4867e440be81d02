/* The attributes of mutexes, condition variables, read-write locks and barriers. Only a mutex's
 * type changes what happens: any lock works between processes, and a deadline shows its own clock.
 */
#include <errno.h>
#include <pthread.h>
#include <time.h>

#include "library.h"

/* Each set of attributes is one word, with these fields. */
enum { TYPE = 0, PROTOCOL = 4, IS_SHARED = 8, CLOCK = 12, CEILING = 16, FIELD = 15 };
enum { HIGHEST_PRIORITY = 99 };

static int get(const void *attributes, int field, int *value) {
    *value = *(const int *)attributes >> field & FIELD;
    return 0;
}

static int set(void *attributes, int field, int value, int most) {
    if (value < 0 || value > most)
        return EINVAL;
    *(int *)attributes = (*(int *)attributes & ~(FIELD << field)) | value << field;
    return 0;
}

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have any
#define FOR_EVERY_KIND(type, init, destroy, get_shared, set_shared)                                \
    LIBC int init(type *attributes) {                                                              \
        return *(int *)attributes = 0;                                                             \
    }                                                                                              \
    LIBC int destroy(type *attributes) {                                                           \
        return 0;                                                                                  \
    }                                                                                              \
    LIBC int get_shared(const type *attributes, int *is) {                                         \
        return get(attributes, IS_SHARED, is);                                                     \
    }                                                                                              \
    LIBC int set_shared(type *attributes, int is) {                                                \
        return set(attributes, IS_SHARED, is, 1);                                                  \
    }
// NOLINTEND(bugprone-macro-parentheses)

FOR_EVERY_KIND(pthread_mutexattr_t, pthread_mutexattr_init, pthread_mutexattr_destroy,
               pthread_mutexattr_getpshared, pthread_mutexattr_setpshared)
FOR_EVERY_KIND(pthread_condattr_t, pthread_condattr_init, pthread_condattr_destroy,
               pthread_condattr_getpshared, pthread_condattr_setpshared)
FOR_EVERY_KIND(pthread_rwlockattr_t, pthread_rwlockattr_init, pthread_rwlockattr_destroy,
               pthread_rwlockattr_getpshared, pthread_rwlockattr_setpshared)
FOR_EVERY_KIND(pthread_barrierattr_t, pthread_barrierattr_init, pthread_barrierattr_destroy,
               pthread_barrierattr_getpshared, pthread_barrierattr_setpshared)

LIBC int pthread_mutexattr_gettype(const pthread_mutexattr_t *attributes, int *type) {
    return get(attributes, TYPE, type);
}

LIBC int pthread_mutexattr_settype(pthread_mutexattr_t *attributes, int type) {
    return set(attributes, TYPE, type, PTHREAD_MUTEX_ERRORCHECK);
}

/* Every thread has the same priority, so there is none to inherit. */

LIBC int pthread_mutexattr_getprotocol(const pthread_mutexattr_t *attributes, int *protocol) {
    return get(attributes, PROTOCOL, protocol);
}

LIBC int pthread_mutexattr_setprotocol(pthread_mutexattr_t *attributes, int protocol) {
    return set(attributes, PROTOCOL, protocol, PTHREAD_PRIO_PROTECT);
}

LIBC int pthread_mutexattr_getprioceiling(const pthread_mutexattr_t *attributes, int *ceiling) {
    *ceiling = 1 + (*(const int *)attributes >> CEILING);
    return 0;
}

LIBC int pthread_mutexattr_setprioceiling(pthread_mutexattr_t *attributes, int ceiling) {
    if (ceiling < 1 || ceiling > HIGHEST_PRIORITY)
        return EINVAL;
    *(int *)attributes = (*(int *)attributes & ((1 << CEILING) - 1)) | (ceiling - 1) << CEILING;
    return 0;
}

LIBC int pthread_condattr_getclock(const pthread_condattr_t *attributes, clockid_t *clock) {
    return get(attributes, CLOCK, clock);
}

LIBC int pthread_condattr_setclock(pthread_condattr_t *attributes, clockid_t clock) {
    return set(attributes, CLOCK, clock, CLOCK_MONOTONIC);
}
