// A repeating setitimer interrupts a busy loop, as a preemptive scheduler's clock does.
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

static volatile sig_atomic_t ticks;

static void tick(int number) {
    if (ticks < 3)
        ticks++;
}

int main(void) {
    signal(SIGALRM, tick);
    struct itimerval every = {.it_interval = {0, 200}, .it_value = {0, 200}}, off = {0};
    setitimer(ITIMER_REAL, &every, NULL);
    while (ticks < 3)
        continue;
    setitimer(ITIMER_REAL, &off, NULL);
    printf("%d ticks\n", ticks);
    return 0;
}
