/* POSIX timers. The kernel only sends signals, so SIGEV_THREAD has a thread that waits for one. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "library.h"

enum { TIMER_SIGNAL = 32, MOST_TIMERS = 1024 };

static int listeners[MOST_TIMERS]; /* the id of each timer's thread, if it has one */

struct listener {
    struct sigevent event;
    sem_t has_begun;
    int id;
};

static void *listen_for_timer(void *argument) {
    struct listener *self = argument;
    struct sigevent event = self->event;
    self->id = gettid();
    sem_post(&self->has_begun);
    sigset_t wanted = {{1UL << (TIMER_SIGNAL - 1)}};
    siginfo_t info;
    while (sigwaitinfo(&wanted, &info) == TIMER_SIGNAL && info.si_code == SI_TIMER)
        event.sigev_notify_function(event.sigev_value);
    return NULL;
}

/* Returns its id, or 0 if there is no room for it. It starts with every signal blocked. */
static int start_listener(const struct sigevent *event) {
    struct listener listener = {.event = *event};
    sigset_t all = {{~0UL}};
    sigset_t old;
    pthread_t thread;
    sem_init(&listener.has_begun, 0, 0);
    pthread_sigmask(SIG_BLOCK, &all, &old);
    if (!pthread_create(&thread, NULL, listen_for_timer, &listener)) {
        pthread_detach(thread);
        sem_wait(&listener.has_begun);
    }
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    return listener.id;
}

static void stop_listener(int id) {
    if (id)
        syscall(SYS_tkill, id, TIMER_SIGNAL);
}

LIBC int timer_create(clockid_t clock, struct sigevent *event, timer_t *result) {
    struct sigevent to_listener = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TIMER_SIGNAL};
    int listener = 0;
    if (event && event->sigev_notify == SIGEV_THREAD) {
        listener = start_listener(event);
        to_listener.sigev_notify_thread_id = listener;
        event = &to_listener;
    }
    int number;
    if (syscall(SYS_timer_create, clock, event, &number)) {
        stop_listener(listener);
        return -1;
    }
    listeners[number] = listener;
    *result = (timer_t)(long)number;
    return 0;
}

LIBC int timer_delete(timer_t timer) {
    if (syscall(SYS_timer_delete, timer))
        return -1;
    stop_listener(listeners[(int)(long)timer]);
    return 0;
}
