/* Every kind of lock, with atomics and thread-locals. The result is the same on any schedule. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

enum { WORKERS = 4, ROUNDS = 15 };
struct cell { struct cell *next; int value; };
struct shared { pthread_mutex_t lock; pthread_barrier_t barrier; sem_t slots; pthread_rwlock_t table; int count, serial, written; };

static struct shared *shared;
static _Atomic(struct cell *) stack;
static atomic_int ticks, destroyed, initialised;
static _Thread_local int own = 100;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t key;

static void destroy(void *value) { destroyed += *(int *)value, free(value); }
static void initialise(void) { initialised++, pthread_key_create(&key, destroy); }
static int doubled(void *number) { return 2 * *(int *)number; }

static void *work(void *number) {
    pthread_once(&once, initialise);
    pthread_setspecific(key, calloc(1, sizeof(int)));
    int *mine = &own;
    for (int i = 0; i < ROUNDS; i++) {
        struct cell *cell = malloc(sizeof *cell);
        cell->value = i;
        cell->next = stack;
        while (!atomic_compare_exchange_weak(&stack, &cell->next, cell)) {}
        sem_wait(&shared->slots);
        pthread_mutex_lock(&shared->lock);
        shared->count++;
        pthread_mutex_unlock(&shared->lock);
        sem_post(&shared->slots);
        pthread_rwlock_wrlock(&shared->table);
        shared->written += 2;
        pthread_rwlock_unlock(&shared->table);
        ticks++, *mine += *(int *)number, ++*(int *)pthread_getspecific(key);
        if (i % 5 == 0 && pthread_barrier_wait(&shared->barrier)) shared->serial++;
    }
    int *result = malloc(sizeof *result);
    *result = own;
    pthread_exit(result);
}

int main(void) {
    shared = calloc(1, sizeof *shared);
    pthread_barrier_init(&shared->barrier, NULL, WORKERS);
    sem_init(&shared->slots, 0, 2);
    pthread_t workers[WORKERS];
    int numbers[WORKERS] = {1, 2, 3, 4}, sum = 0, status;
    for (int i = 0; i < WORKERS; i++) pthread_create(&workers[i], NULL, work, &numbers[i]);
    for (int i = 0; i < WORKERS; i++) {
        void *result;
        pthread_join(workers[i], &result);
        printf("%d ", *(int *)result);
    }
    for (struct cell *cell = stack; cell; cell = cell->next) sum += cell->value;
    printf("%d %d %d %d %d %d %d %d\n", own, sum, shared->count, shared->written, shared->serial, ticks, destroyed, initialised);
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    struct timespec soon;
    clock_gettime(CLOCK_REALTIME, &soon);
    usleep(100);
    pthread_mutex_lock(&shared->lock);
    printf("%d ", pthread_cond_timedwait(&never, &shared->lock, &soon) == ETIMEDOUT);
    printf("%d ", pthread_mutex_trylock(&shared->lock) == EBUSY);
    thrd_t c11;
    thrd_create(&c11, doubled, &numbers[2]);
    thrd_join(c11, &status);
    printf("%d\n", status);
}
