/* As many threads as the argument says, all alive at once: each waits for the last to start. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_THREADS = 100000 };

static pthread_t threads[MOST_THREADS];
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static long passed;

static void *pass(void *unused) {
    pthread_mutex_lock(&gate);
    passed++;
    pthread_mutex_unlock(&gate);
    return unused;
}

int main(int argc, char **argv) {
    long count = argc > 1 ? strtol(argv[1], NULL, 10) % MOST_THREADS : 100;
    pthread_mutex_lock(&gate);
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, pass, NULL))
            return 1;
    pthread_mutex_unlock(&gate);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", passed);
}
