// A pipe blocks its reader until a thread writes, and reads as end of file once closed.
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static int ends[2];

static void *produce(void *unused) {
    for (int i = 1; i <= 20; i++) {
        int square = i * i;
        if (write(ends[1], &square, sizeof square) != sizeof square)
            break;
    }
    close(ends[1]);
    return unused;
}

int main(void) {
    if (pipe(ends) != 0)
        return 1;
    pthread_t producer;
    pthread_create(&producer, NULL, produce, NULL);
    int value, count = 0, sum = 0;
    ssize_t got;
    while ((got = read(ends[0], &value, sizeof value)) > 0) {
        count++;
        sum += value;
    }
    pthread_join(producer, NULL);
    printf("%d values, sum %d, last read gave %zd\n", count, sum, got);
    return 0;
}
