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
