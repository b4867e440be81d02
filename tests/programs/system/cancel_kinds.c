// A sleeper, a spinner and a thread that puts it off are each cancelled in their own way.
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static volatile int stage;

static void say(void *text) {
    puts(text);
}

static void *sleeper(void *unused) {
    pthread_cleanup_push(say, "outer");
    pthread_cleanup_push(say, "inner");
    stage = 1;
    sleep(100);
    pthread_cleanup_pop(0);
    pthread_cleanup_pop(0);
    return unused;
}

static void *spinner(void *unused) {
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); // NOLINT: that is what is tested
    stage = 1;
    while (stage)
        continue;
    return unused;
}

static void *procrastinator(void *unused) {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    stage = 1;
    while (stage == 1)
        usleep(100);
    puts("finished first");
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
    pthread_testcancel();
    return unused;
}

int main(void) {
    void *(*bodies[])(void *) = {sleeper, spinner, procrastinator};
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        void *result;
        stage = 0;
        pthread_create(&thread, NULL, bodies[i], NULL);
        while (!stage)
            sched_yield();
        pthread_cancel(thread);
        stage = 2;
        pthread_join(thread, &result);
        printf("cancelled %d\n", result == PTHREAD_CANCELED);
    }
    return 0;
}
