/* Two threads take two locks in opposite orders. The report says who waits for what. */
#include <pthread.h>

static pthread_mutex_t knife = PTHREAD_MUTEX_INITIALIZER, spoon = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_seated;

static void *guest(void *unused) {
    pthread_mutex_lock(&spoon);
    pthread_barrier_wait(&both_seated);
    pthread_mutex_lock(&knife);
    return NULL;
}

int main(void) {
    pthread_t other;
    pthread_barrier_init(&both_seated, NULL, 2);
    pthread_create(&other, NULL, guest, NULL);
    pthread_mutex_lock(&knife);
    pthread_barrier_wait(&both_seated);
    pthread_mutex_lock(&spoon);
    return 0;
}
