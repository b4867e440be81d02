// The textbook x86 spin lock, with xchg and pause in inline assembly, guards a counter.
#include <pthread.h>
#include <stdio.h>

static volatile unsigned held;
static int counter;

static unsigned exchange(volatile unsigned *word, unsigned value) {
    __asm__ volatile("xchgl %0, %1" : "+r"(value), "+m"(*word) : : "memory");
    return value;
}

static void *add(void *unused) {
    for (int i = 0; i < 200; i++) {
        while (exchange(&held, 1))
            __asm__ volatile("pause");
        counter++;
        exchange(&held, 0);
    }
    return unused;
}

int main(void) {
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, add, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    printf("counter %d\n", counter);
    return 0;
}
