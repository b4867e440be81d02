/* Threads that spend most of their time waiting for each other, at every kind of lock. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { THREADS = 4, ROUNDS = 40, SLOTS = 2 };

static struct shared {
    pthread_mutex_t mutex;
    pthread_cond_t has_room, has_item;
    pthread_barrier_t barrier;
    pthread_rwlock_t rwlock;
    sem_t seat;
    long items[SLOTS], count, sum, written, seated, serial;
} *shared;

static void put(long item) {
    pthread_mutex_lock(&shared->mutex);
    while (shared->count == SLOTS)
        pthread_cond_wait(&shared->has_room, &shared->mutex);
    shared->items[shared->count++] = item;
    pthread_cond_signal(&shared->has_item);
    pthread_mutex_unlock(&shared->mutex);
}

static void take(void) {
    pthread_mutex_lock(&shared->mutex);
    while (!shared->count)
        pthread_cond_wait(&shared->has_item, &shared->mutex);
    shared->sum += shared->items[--shared->count];
    pthread_cond_broadcast(&shared->has_room);
    pthread_mutex_unlock(&shared->mutex);
}

static void *work(void *is_producer) {
    for (long round = 0; round < ROUNDS; round++) {
        if (is_producer)
            put(round);
        else
            take();
        pthread_rwlock_wrlock(&shared->rwlock);
        shared->written++;
        pthread_rwlock_unlock(&shared->rwlock);
        pthread_rwlock_rdlock(&shared->rwlock);
        pthread_rwlock_unlock(&shared->rwlock);
        sem_wait(&shared->seat);
        shared->seated++;
        sem_post(&shared->seat);
        if (round % 8 == 0 && pthread_barrier_wait(&shared->barrier))
            shared->serial++;
    }
    return NULL;
}

int main(void) {
    shared = calloc(1, sizeof *shared);
    if (!shared)
        return 1;
    pthread_barrier_init(&shared->barrier, NULL, THREADS);
    sem_init(&shared->seat, 0, 1);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, i % 2 ? shared : NULL);
    usleep(5);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("%ld %ld %ld %ld\n", shared->sum, shared->written, shared->seated, shared->serial);
}
