/* pthread_cancel. The kernel interrupts the thread with a call that ends it. */
#include <pthread.h>

#include "library.h"

int __sim_cancel(pthread_t thread, void (*entry)(void));

static void end_cancelled(void) {
    pthread_exit(PTHREAD_CANCELED);
}

LIBC int pthread_cancel(pthread_t thread) {
    return __sim_cancel(thread, end_cancelled);
}

/* There is one processor, and every process can use a lock in memory that it shares. */

LIBC int pthread_condattr_setpshared(pthread_condattr_t *attributes, int is_shared) {
    return 0;
}

LIBC int pthread_attr_setscope(pthread_attr_t *attributes, int scope) {
    return 0;
}

LIBC int pthread_setconcurrency(int level) {
    return 0;
}
