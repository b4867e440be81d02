/* How far this gets depends on the clocks, and on when a timer's signal comes. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

double mean;
static volatile sig_atomic_t rings;

static void ring(int number) { rings += number == SIGALRM; }

static long nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (now.tv_sec * 1000000000L) + now.tv_nsec;
}

int main(void) {
    long *laps = calloc(4, sizeof *laps);
    char text[40];
    time_t start = time(NULL);
    srand(start);
    strftime(text, sizeof text, "%F %T", gmtime(&start));
    printf("%s %d\n", text, rand());
    for (int i = 0; i < 4; i++) {
        long until = nanoseconds() + 300 + (rand() % 300);
        while (nanoseconds() < until)
            laps[i]++;
        printf("%ld laps, at %ld\n", laps[i], nanoseconds()); // WHEN i == 2
    }
    signal(SIGALRM, ring); // BREAK
    struct itimerval soon = {.it_value.tv_usec = 2};
    setitimer(ITIMER_REAL, &soon, NULL);
    long spins = 0;
    while (!rings)
        spins++;
    printf("%ld spins\n", spins);
    for (int i = 0; i < 3; i++) {
        struct timeval now;
        usleep(250000 + rand() % 1000);
        gettimeofday(&now, NULL);
        mean += (double)now.tv_usec / 3;
        printf("%ld.%06ld %ld\n", (long)now.tv_sec, (long)now.tv_usec, (long)clock()); // SAVE
    }
    sleep(2);
    printf("%.0f\n", difftime(time(NULL), start));
    free(laps);
    return 0;
}
