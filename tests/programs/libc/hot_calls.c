/* The calls and divisions that kernels make in their loops, on every pair of a few operands. */
#define _GNU_SOURCE /* NOLINT */
#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { TEXTS = 6, NUMBERS = 6 };

static const char *volatile texts[TEXTS] = {"", "a", "Ab", "abAB", "b\xE9, ab", "ab"};
static volatile long numbers[NUMBERS] = {1, -7, 1000000007, -4611686018427387904, 3, 0x7FFFFFFFFF};
static unsigned long hash;

static void note(long value) {
    hash = hash * 31 + value;
}

static void note_place(const char *start, const char *found) {
    note(found ? found - start : -1);
}

static void note_sign(int difference) {
    note((difference > 0) - (difference < 0));
}

static void show(const char *what) {
    printf("%s %lx\n", what, hash);
    hash = 0;
}

static void search(const char *a, const char *b) {
    note((long)(strspn(a, b) + 16 * strcspn(a, b)));
    note_place(a, strpbrk(a, b));
    note_place(a, strstr(a, b));
    note_place(a, strrchr(a, *b));
    note_place(a, strchrnul(a, *b));
    note_place(a, memrchr(a, *b, strlen(a)));
    note_sign(strcasecmp(a, b));
    note_sign(strncasecmp(a, b, 2));
}

static void copy(const char *text, size_t size) {
    char buffer[24];
    memset(buffer, 'x', sizeof buffer);
    note_place(buffer, stpncpy(buffer, text, size));
    note_place(buffer, mempcpy(buffer + 6, "+", 2));
    strncat(buffer + 6, text, size);
    strncpy(buffer + 16, text, size);
    explicit_bzero(buffer + 22, 1);
    for (size_t i = 0; i < sizeof buffer; i++)
        note(buffer[i]);
    char *duplicate = strndup(text, size);
    note(duplicate ? (long)strlen(duplicate) : -1);
    free(duplicate);
}

static void classify(int c) {
    note(!islower(c) + 2 * !isupper(c) + 4 * !isxdigit(c) + 8 * !isblank(c));
    note(!isgraph(c) + 2 * !isprint(c) + 4 * !iscntrl(c));
}

static void divide(__int128 a, __int128 b) {
    unsigned __int128 results[] = {a / b, a % b, (unsigned __int128)a / b,
                                   (unsigned __int128)a % b};
    for (int i = 0; i < 4; i++)
        note((long)(results[i] ^ results[i] >> 64));
}

static void calculate(double x, int small) {
    note(lround(x / 2) ^ lrint(x / 2) ^ lroundf((float)small / 2));
    note((long)ldexp(x, small - 8) + (long)ldexpf(3, small) +
         (long)hypot(3.0 * small, 4.0 * small));
}

__attribute__((noinline)) static void note_each(const char *kinds, ...) {
    va_list rest;
    va_start(rest, kinds);
    for (; *kinds; kinds++) {
        if (*kinds == 'i')
            note(va_arg(rest, int));
        else if (*kinds == 'l')
            note(va_arg(rest, long));
        else if (*kinds == 'd')
            note((long)va_arg(rest, double));
        else
            note(*va_arg(rest, const int *));
    }
    va_end(rest);
}

static void pass(int i) {
    int *block = aligned_alloc(256, 256);
    *block = i;
    note((long)((uintptr_t)block % 256) + FLT_ROUNDS);
    note_each("");
    note_each("idp", -i, i * 1.5, block);
    note_each("pliipdld", &i, -3L * i, 'x', i, block, -2.0 * i, 1L << 40, 7.0);
    free(block);
}

int main(void) {
    for (int i = 0; i < TEXTS * TEXTS; i++)
        search(texts[i / TEXTS], texts[i % TEXTS]);
    show("searches");
    for (int i = 0; i < TEXTS * 5; i++)
        copy(texts[i % TEXTS], i / TEXTS);
    show("copies");
    for (int c = EOF; c < 130; c++)
        classify(c);
    show("classes");
    for (int i = 0; i < NUMBERS * NUMBERS; i++) {
        __int128 a = numbers[i / NUMBERS];
        __int128 b = numbers[i % NUMBERS];
        divide(a * a * 5, b);
        divide(a * numbers[3], b * numbers[5]);
        calculate((double)(long)a, i % NUMBERS);
    }
    show("numbers");
    for (int i = 0; i < 50; i++)
        pass(i);
    show("arguments");
}
