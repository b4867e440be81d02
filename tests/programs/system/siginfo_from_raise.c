// One SA_SIGINFO handler serves three raised signals, and reads each number from its siginfo_t.
#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t seen;

static void record(int number, siginfo_t *info, void *context) {
    seen = info->si_signo;
}

int main(void) {
    struct sigaction action = {.sa_sigaction = record, .sa_flags = SA_SIGINFO};
    int numbers[] = {SIGUSR1, SIGUSR2, SIGTERM};
    for (int i = 0; i < 3; i++) {
        sigaction(numbers[i], &action, NULL);
        raise(numbers[i]);
        printf("signal %d matched: %d\n", i, seen == numbers[i]);
    }
    return 0;
}
