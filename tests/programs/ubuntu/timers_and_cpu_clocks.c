// Each process and thread has a processor clock, and a timer can call a function.
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static sem_t has_fired;

static void fire(union sigval value) {
    sem_post(value.sival_ptr);
}

static long microseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void *work(void *unused) {
    while (microseconds(CLOCK_THREAD_CPUTIME_ID) < 2000) {
        for (volatile int i = 0; i < 10000; i++)
            continue;
    }
    return NULL;
}

int main(void) {
    struct rusage usage;
    long before = microseconds(CLOCK_PROCESS_CPUTIME_ID);
    if (!fork())
        _exit(work(NULL) != NULL);
    wait3(NULL, 0, &usage);
    printf("the child worked: %d\n", usage.ru_utime.tv_usec + usage.ru_stime.tv_usec >= 1900);
    printf("its parent did not: %d\n", microseconds(CLOCK_PROCESS_CPUTIME_ID) - before < 1500);

    pthread_t thread;
    before = microseconds(CLOCK_THREAD_CPUTIME_ID);
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    printf("the process worked: %d\n", clock() >= 2000);
    printf("this thread did not: %d\n", microseconds(CLOCK_THREAD_CPUTIME_ID) - before < 1500);

    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_value.sival_ptr = &has_fired};
    event.sigev_notify_function = fire;
    sem_init(&has_fired, 0, 0);
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    before = microseconds(CLOCK_MONOTONIC);
    timer_settime(timer, 0, &(struct itimerspec){{0, 1000000}, {0, 1000000}}, NULL);
    for (int i = 0; i < 3; i++)
        sem_wait(&has_fired);
    printf("three ticks: %d\n", microseconds(CLOCK_MONOTONIC) - before >= 3000);
    return timer_delete(timer);
}
