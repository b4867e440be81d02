// Cancelling a thread in pthread_cond_wait runs its cleanup handler, which releases the mutex.
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static sem_t started;

static void release(void *mutex) {
    puts("cleaning up");
    pthread_mutex_unlock(mutex);
}

static void *wait_forever(void *unused) {
    pthread_mutex_lock(&lock);
    pthread_cleanup_push(release, &lock);
    sem_post(&started);
    for (;;)
        pthread_cond_wait(&never, &lock);
    pthread_cleanup_pop(0);
    return unused;
}

int main(void) {
    pthread_t thread;
    void *result;
    sem_init(&started, 0, 0);
    pthread_create(&thread, NULL, wait_forever, NULL);
    sem_wait(&started);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    printf("cancelled %d, mutex free %d\n", result == PTHREAD_CANCELED,
           pthread_mutex_trylock(&lock) == 0);
    return 0;
}
