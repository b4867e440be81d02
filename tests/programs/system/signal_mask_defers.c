// A signal blocked by sigprocmask stays pending, and its sigaction handler runs once when
// unblocked.
#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t calls;

static void count(int number) {
    calls++;
}

int main(void) {
    struct sigaction action = {.sa_handler = count, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaction(SIGUSR1, &action, NULL);
    sigset_t blocked, before, pending;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, &before);
    raise(SIGUSR1);
    raise(SIGUSR1);
    sigpending(&pending);
    printf("blocked: %d calls, pending %d\n", calls, sigismember(&pending, SIGUSR1));
    sigprocmask(SIG_SETMASK, &before, NULL);
    printf("unblocked: %d calls\n", calls);
    return 0;
}
