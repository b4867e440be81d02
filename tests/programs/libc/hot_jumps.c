// setjmp, longjmp, va_copy, variadic calls through a pointer and long double, each many times.
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static jmp_buf way_back;

__attribute__((noinline)) static void descend(int *count, int depth, int value) {
    int *volatile held = count;
    ++*held;
    if (!depth)
        longjmp(way_back, value);
    descend(count, depth - 1, value);
    ++*held;
}

__attribute__((noinline)) static int attempt(int *count, int round) {
    int *block = malloc(sizeof *block);
    *block = round;
    int caught = setjmp(way_back);
    if (!caught)
        descend(count, round % 5, round % 3);
    caught += *block;
    free(block);
    return caught;
}

__attribute__((noinline)) static long twice(int count, ...) {
    va_list first, second;
    va_start(first, count);
    va_copy(second, first);
    long sum = 0;
    for (int i = 0; i < count; i++)
        sum += *va_arg(first, int *) + 3 * *va_arg(second, int *);
    va_end(first);
    va_end(second);
    return sum;
}

static long (*volatile variadic)(int, ...) = twice;

int main(void) {
    int *count = calloc(1, sizeof *count);
    long sum = 0;
    volatile long double x = 1;
    for (int round = 0; round < 40; round++) {
        sum += attempt(count, round);
        sum += variadic(0) + variadic(2, count, &round);
        x = -(x * 1.25L - round) / (round + 3U) + (double)sum;
        sum += (x < 0) + (int)(x / sum) + (long)(float)x;
    }
    printf("%d %ld %.18Lg\n", *count, sum, x);
    free(count);
}
