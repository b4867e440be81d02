// expect: use-after-free at line 9
#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static void *work(void *argument) {
    long *result = argument;
    pthread_mutex_lock(&gate);
    result[2] = 42;
    pthread_mutex_unlock(&gate);
    return NULL;
}

int main(void) {
    pthread_t thread;
    long *result = malloc(3 * sizeof *result);
    pthread_mutex_lock(&gate);
    pthread_create(&thread, NULL, work, result);
#ifndef FIXED
    free(result);
#endif
    pthread_mutex_unlock(&gate);
    pthread_join(thread, NULL);
#ifdef FIXED
    free(result);
#endif
}
