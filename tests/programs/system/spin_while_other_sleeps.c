// One thread spins on a flag while another sleeps for a fifth of a second before setting it.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static atomic_int ready;

static void *prepare(void *unused) {
    usleep(200000);
    puts("woke up");
    ready = 1;
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, prepare, NULL);
    while (!ready)
        continue;
    puts("saw the flag");
    return pthread_join(thread, NULL);
}
