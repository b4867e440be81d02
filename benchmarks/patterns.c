/* One way of going through memory. Arguments: its name, the bytes, and how many accesses.
 * It prints the nanoseconds that they took, after a first round to warm the caches. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#if __has_include(<carat_sim.h>)
#include <carat_sim.h>
#else
#define sim_phase(name) ((void)0)
#endif

typedef unsigned long word;
enum { LINE = 8 }; /* in words */

static word random_after(word state) {
    return state * 6364136223846793005UL + 1442695040888963407UL;
}

static word scan(const volatile word *data, word words, word count, word stride) {
    word sum = 0;
    for (word i = 0; i < count; i++)
        sum += data[i * stride & (words - 1)];
    return sum;
}

static word scatter(volatile word *data, word words, word count, word state) {
    for (word i = 0; i < count; i++) {
        state = random_after(state);
        data[state >> 32 & (words - 1)] += i;
    }
    return state;
}

static word gather(const volatile word *data, word words, word count, word state) {
    word sum = 0;
    for (word i = 0; i < count; i++) {
        state = random_after(state);
        sum += data[state >> 32 & (words - 1)];
    }
    return sum + state;
}

static word chase(const word *data, word count, word at) {
    for (word i = 0; i < count; i++)
        at = data[at];
    return at;
}

/* Sattolo's shuffle: one cycle through every line. */
static void link_lines(word *data, word words) {
    word state = 1;
    for (word line = 0; line < words / LINE; line++)
        data[line * LINE] = line * LINE;
    for (word line = words / LINE - 1; line > 0; line--) {
        state = random_after(state);
        word *other = &data[(state >> 32) % line * LINE];
        word kept = *other;
        *other = data[line * LINE];
        data[line * LINE] = kept;
    }
}

static word go(const char *name, word *data, word words, word count, word last) {
    if (!strcmp(name, "scan") || !strcmp(name, "stride"))
        return scan(data, words, count, name[1] == 'c' ? 1 : 2 * LINE);
    if (!strcmp(name, "chase"))
        return chase(data, count, last);
    return !strcmp(name, "scatter") ? scatter(data, words, count, last)
                                    : gather(data, words, count, last);
}

int main(int argc, char **argv) {
    word words = strtoul(argv[2], NULL, 10) / sizeof(word);
    word count = strtoul(argv[3], NULL, 10);
    word *data = calloc(words, sizeof *data);
    link_lines(data, words);
    word last = go(argv[1], data, words, count, 0);

    struct timespec start;
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    sim_phase("kernel");
    volatile word result = go(argv[1], data, words, count, last);
    sim_phase("report");
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%ld\n", (end.tv_sec - start.tv_sec) * 1000000000L + end.tv_nsec - start.tv_nsec);
    free(data);
    return result == 1;
}
