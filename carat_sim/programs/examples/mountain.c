/* A memory mountain: how fast it reads, by size and stride. It needs --set cache.model=on. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SMALLEST = 16 << 10, LARGEST = 4 << 20, LONGEST_STRIDE = 16 };

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static long sum_of(const volatile long *words, long count, long stride) {
    long sum = 0;
    for (long i = 0; i < count; i += stride)
        sum += words[i];
    return sum;
}

int main(void) {
    long *words = calloc(LARGEST, 1);
    printf("MB/s at stride");
    for (long stride = 1; stride <= LONGEST_STRIDE; stride *= 2)
        printf("%6ld", stride);
    for (long size = SMALLEST; size <= LARGEST; size *= 4) {
        long count = size / (long)sizeof *words;
        printf("\n%11ld KB", size >> 10);
        sum_of(words, count, 1); /* to warm the caches */
        for (long stride = 1; stride <= LONGEST_STRIDE; stride *= 2) {
            long start = now();
            sum_of(words, count, stride);
            printf("%6ld", size / stride * 1000 / (now() - start));
        }
    }
    puts("");
    free(words);
    return 0;
}
