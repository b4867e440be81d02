/* The parts of pthreads and <threads.h> that call back into the program, or keep its pointers. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <threads.h>

#include "library.h"

typedef void *(*routine)(void *);
int __sim_thread_start(pthread_t *, void (*)(routine, void *, int *), routine, void *, int *);
_Noreturn void __sim_thread_end(void *result);

enum { KEYS = 128, DESTRUCTOR_ROUNDS = 4 };
static struct { int used; void (*destructor)(void *); } keys[KEYS];
static int keys_ever_used;
static _Thread_local void *values[KEYS];
static _Thread_local struct __ptcb *cleanups;

LIBC int pthread_key_create(pthread_key_t *key, void (*destructor)(void *)) {
    /* A key is never reused, so no thread can see a value left under an earlier one. */
    int fresh = __atomic_fetch_add(&keys_ever_used, 1, __ATOMIC_SEQ_CST);
    if (fresh >= KEYS) return EAGAIN;
    keys[fresh].destructor = destructor;
    keys[fresh].used = 1;
    *key = fresh;
    return 0;
}

LIBC int pthread_key_delete(pthread_key_t key) { return keys[key].used = 0; }
LIBC void *pthread_getspecific(pthread_key_t key) { return values[key]; }
LIBC int pthread_setspecific(pthread_key_t key, const void *value) { return values[key] = (void *)value, 0; }

LIBC void _pthread_cleanup_push(struct __ptcb *entry, void (*handler)(void *), void *argument) {
    *entry = (struct __ptcb){handler, argument, cleanups};
    cleanups = entry;
}

LIBC void _pthread_cleanup_pop(struct __ptcb *entry, int run) {
    cleanups = entry->__next;
    if (run) entry->__f(entry->__x);
}

static inline __attribute__((always_inline)) _Noreturn void finish_thread(void *result) {
    for (int round = 0; round < DESTRUCTOR_ROUNDS; round++)
        for (int key = 0; key < keys_ever_used && key < KEYS; key++) {
            void *value = values[key];
            values[key] = NULL;
            if (value && keys[key].used && keys[key].destructor) keys[key].destructor(value);
        }
    __sim_thread_end(result);
}

LIBC void pthread_exit(void *result) {
    while (cleanups) _pthread_cleanup_pop(cleanups, 1);
    finish_thread(result);
}

/* Its two halves, between which C++ unwinds the stack. */
LIBC void __sim_run_cleanups(void) { while (cleanups) _pthread_cleanup_pop(cleanups, 1); }
LIBC void __sim_finish_thread(void *result) { finish_thread(result); }

static void run_thread(routine start, void *argument, int *returns_int) {
    pthread_exit(returns_int ? (void *)(long)((int (*)(void *))start)(argument) : start(argument));
}

LIBC int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, routine start, void *argument) {
    int detached = attributes && attributes->__u.__i[0];
    int error = __sim_thread_start(thread, run_thread, start, argument, NULL);
    return error || !detached ? error : pthread_detach(*thread);
}

enum { UNTOUCHED, RUNNING, DONE };

/* If the thread that runs it is cancelled, the next caller must start it again. */
static void abandon_once(void *state) { __atomic_store_n((int *)state, UNTOUCHED, __ATOMIC_SEQ_CST); }

LIBC int pthread_once(pthread_once_t *state, void (*initialise)(void)) {
    int seen = UNTOUCHED;
    while (!__atomic_compare_exchange_n(state, &seen, RUNNING, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
        if (seen == DONE) return 0;
        sched_yield();
        seen = UNTOUCHED;
    }
    pthread_cleanup_push(abandon_once, state);
    initialise();
    pthread_cleanup_pop(0);
    __atomic_store_n(state, DONE, __ATOMIC_SEQ_CST);
    return 0;
}

LIBC int(pthread_equal)(pthread_t a, pthread_t b) { return a == b; }

static int outcome(int error) {
    return !error ? thrd_success : error == EBUSY ? thrd_busy : error == ETIMEDOUT ? thrd_timedout : thrd_error;
}

#define MUTEX(m) ((pthread_mutex_t *)(m))
#define CONDITION(c) ((pthread_cond_t *)(c))

LIBC int thrd_create(thrd_t *thread, thrd_start_t start, void *argument) {
    static int returns_int;
    return outcome(__sim_thread_start(thread, run_thread, (routine)start, argument, &returns_int));
}

LIBC int thrd_join(thrd_t thread, int *status) {
    void *result;
    int error = pthread_join(thread, &result);
    if (!error && status) *status = (int)(long)result;
    return outcome(error);
}

LIBC int mtx_init(mtx_t *m, int type) {
    pthread_mutexattr_t attributes = {type & mtx_recursive ? PTHREAD_MUTEX_RECURSIVE : 0};
    return outcome(pthread_mutex_init(MUTEX(m), &attributes));
}

LIBC void thrd_exit(int status) { pthread_exit((void *)(long)status); }
LIBC void call_once(once_flag *flag, void (*initialise)(void)) { pthread_once(flag, initialise); }
LIBC void mtx_destroy(mtx_t *m) { pthread_mutex_destroy(MUTEX(m)); }
LIBC int mtx_lock(mtx_t *m) { return outcome(pthread_mutex_lock(MUTEX(m))); }
LIBC int mtx_trylock(mtx_t *m) { return outcome(pthread_mutex_trylock(MUTEX(m))); }
LIBC int mtx_unlock(mtx_t *m) { return outcome(pthread_mutex_unlock(MUTEX(m))); }
LIBC int cnd_init(cnd_t *c) { return outcome(pthread_cond_init(CONDITION(c), NULL)); }
LIBC void cnd_destroy(cnd_t *c) { pthread_cond_destroy(CONDITION(c)); }
LIBC int cnd_signal(cnd_t *c) { return outcome(pthread_cond_signal(CONDITION(c))); }
LIBC int cnd_broadcast(cnd_t *c) { return outcome(pthread_cond_broadcast(CONDITION(c))); }
LIBC int cnd_wait(cnd_t *c, mtx_t *m) { return outcome(pthread_cond_wait(CONDITION(c), MUTEX(m))); }
LIBC int tss_create(tss_t *key, tss_dtor_t destructor) { return outcome(pthread_key_create(key, destructor)); }
LIBC void tss_delete(tss_t key) { pthread_key_delete(key); }
LIBC void *tss_get(tss_t key) { return pthread_getspecific(key); }
LIBC int tss_set(tss_t key, void *value) { return outcome(pthread_setspecific(key, value)); }
