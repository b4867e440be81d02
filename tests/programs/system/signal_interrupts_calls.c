// Which waiting calls a handler cuts short, and which go on as if nothing had happened.
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int ends[2];
static volatile sig_atomic_t calls, child_status;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int is_ready;

static void feed(int number) {
    calls++;
    write(ends[1], "x", 1);
}

static void on_child(int number, siginfo_t *info, void *context) {
    child_status = info->si_code == CLD_EXITED ? info->si_status : -1;
}

static void soon(int flags) {
    struct sigaction action = {.sa_handler = feed, .sa_flags = flags};
    struct itimerval timer = {.it_value = {0, 20000}};
    sigaction(SIGALRM, &action, NULL);
    setitimer(ITIMER_REAL, &timer, NULL);
}

static void *wait_once(void *wakes) {
    pthread_mutex_lock(&lock);
    while (!is_ready) {
        pthread_cond_wait(&changed, &lock);
        ++*(int *)wakes;
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

int main(void) {
    char byte;
    pipe(ends);
    soon(0);
    long got = read(ends[0], &byte, 1);
    printf("read: %ld %d\n", got, errno == EINTR);
    read(ends[0], &byte, 1);
    soon(SA_RESTART);
    printf("restarted: %ld\n", (long)read(ends[0], &byte, 1));

    struct timespec left = {5, 0};
    soon(SA_RESTART);
    got = nanosleep(&left, &left);
    printf("nanosleep: %ld, with %ld left\n", got, (long)left.tv_sec);
    alarm(9);
    printf("alarm had %u\n", alarm(0));

    sigset_t blocked, open;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    sigprocmask(SIG_BLOCK, &blocked, &open);
    struct sigaction action = {.sa_sigaction = on_child, .sa_flags = SA_SIGINFO | SA_RESETHAND};
    sigaction(SIGCHLD, &action, NULL);
    if (!fork())
        _exit(3);
    while (!child_status)
        sigsuspend(&open);
    sigprocmask(SIG_BLOCK, NULL, &open);
    sigaction(SIGCHLD, NULL, &action);
    printf("child %d, blocked again %d, reset %d\n", child_status, sigismember(&open, SIGCHLD),
           action.sa_handler == SIG_DFL);
    int number = 0;
    raise(SIGCHLD);
    sigwait(&blocked, &number);
    printf("waited for %d\n", number);

    pthread_t thread;
    int wakes = 0;
    pthread_create(&thread, NULL, wait_once, &wakes);
    usleep(20000);
    pthread_kill(thread, SIGALRM);
    usleep(20000);
    pthread_mutex_lock(&lock);
    is_ready = 1;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&lock);
    pthread_join(thread, NULL);
    printf("%d calls, %d wakes\n", calls, wakes);
    return 0;
}
