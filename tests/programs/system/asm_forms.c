// The other forms that locks and timers take in textbooks.
#include <stdint.h>
#include <stdio.h>

static int word = 5;
static long wide = 1;
static int *link = &word;

static char compare_and_swap(int *place, int old, int new) {
    unsigned char has_swapped;
    __asm__ __volatile__("  lock\n  cmpxchgl %2,%1\n  sete %0\n"
                         : "=q"(has_swapped), "=m"(*place)
                         : "r"(new), "m"(*place), "a"(old)
                         : "memory");
    return (char)has_swapped;
}

static unsigned exchange(volatile unsigned *place, unsigned value) {
    unsigned old;
    __asm__ volatile("lock; xchgl %0, %1" : "+m"(*place), "=a"(old) : "1"(value) : "cc");
    return old;
}

static uint64_t cycles(void) {
    unsigned low, high;
    __asm__ volatile("lfence; rdtsc" : "=a"(low), "=d"(high));
    return (uint64_t)high << 32 | low;
}

int main(void) {
    uint64_t start = cycles();
    printf("%d", compare_and_swap(&word, 4, 9));
    printf(" %d", compare_and_swap(&word, 5, 9));
    printf(" %u\n", exchange((unsigned *)&word, 2));

    long amount = 40;
    __asm__ volatile("lock xaddq %0, %1" : "+r"(amount), "+m"(wide));
    __asm__ volatile("lock; addl $0, 0(%%rsp); mfence; rep; nop" : "+m"(word));
    word++;
    int seen;
    __asm__ volatile("lock cmpxchg %2, (%1)" : "=a"(seen) : "r"(&word), "r"(8), "0"(0) : "memory");
    int *swapped = &seen;
    __asm__ volatile("xchg %0, %1" : "+r"(swapped), "+m"(link));
    printf("%ld %ld %d %d\n", amount, wide, *swapped, *link);

    uint64_t end;
    __asm__ volatile("rdtsc; shl $32, %%rdx; or %%rdx, %0" : "=a"(end) : : "rdx");
    printf("time passes: %d\n", end > start);
    return 0;
}
