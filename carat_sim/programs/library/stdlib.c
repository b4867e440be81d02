/* The parts of the standard library that call back into the program, or keep its pointers. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "library.h"

_Thread_local int __sim_errno;
LIBC int *__errno_location(void) { return &__sim_errno; }

static const int stream_numbers[][16] = {{0}, {1}, {2}};
LIBC FILE *const stdin = (FILE *)&stream_numbers[0];
LIBC FILE *const stdout = (FILE *)&stream_numbers[1];
LIBC FILE *const stderr = (FILE *)&stream_numbers[2];

typedef int (*comparison)(const void *, const void *, void *);

/* Elements are copied whole, never a byte at a time, so pointers in them stay movable. */
static void copy_element(char *to, const char *from, size_t size) {
    if (size == 8) __builtin_memcpy(to, from, 8);
    else if (size == 4) __builtin_memcpy(to, from, 4);
    else memcpy(to, from, size);
}

static void merge_sort(char *base, size_t n, size_t size, char *spare, comparison order, void *context) {
    if (n < 2) return;
    char *left = base, *middle = base + n / 2 * size, *right = middle, *end = base + n * size;
    char *out = spare;
    merge_sort(left, n / 2, size, spare, order, context);
    merge_sort(right, n - n / 2, size, spare, order, context);
    for (; left < middle && right < end; out += size) {
        if (order(left, right, context) <= 0) copy_element(out, left, size), left += size;
        else copy_element(out, right, size), right += size;
    }
    memmove(base + (out - spare), left, middle - left);
    memcpy(base, spare, out - spare);
}

static void insertion_sort(char *base, size_t n, size_t size, comparison order, void *context) {
    char held[size];
    for (char *next = base + size; next < base + n * size; next += size) {
        char *place = next;
        while (place > base && order(place - size, next, context) > 0) place -= size;
        memcpy(held, next, size);
        memmove(place + size, place, next - place);
        memcpy(place, held, size);
    }
}

LIBC void qsort_r(void *base, size_t n, size_t size, comparison order, void *context) {
    char *spare = n > 8 ? malloc(n * size) : NULL;
    if (spare) merge_sort(base, n, size, spare, order, context);
    else if (n > 1) insertion_sort(base, n, size, order, context);
    free(spare);
}

static int without_context(const void *a, const void *b, void *order) {
    return ((int (*)(const void *, const void *))order)(a, b);
}

LIBC void qsort(void *base, size_t n, size_t size, int (*order)(const void *, const void *)) {
    qsort_r(base, n, size, without_context, order);
}

LIBC void *bsearch(const void *key, const void *base, size_t n, size_t size,
                   int (*order)(const void *, const void *)) {
    for (size_t low = 0, high = n; low < high;) {
        size_t middle = low + (high - low) / 2;
        char *element = (char *)base + middle * size;
        int sign = order(key, element);
        if (sign == 0) return element;
        if (sign < 0) high = middle;
        else low = middle + 1;
    }
    return NULL;
}

LIBC char *strsep(char **rest, const char *separators) {
    char *token = *rest;
    if (token && (*rest = strpbrk(token, separators))) *(*rest)++ = 0;
    return token;
}

LIBC char *strtok_r(char *text, const char *separators, char **rest) {
    if (text) *rest = text;
    if (!*rest) return NULL;
    *rest += strspn(*rest, separators);
    return **rest ? strsep(rest, separators) : NULL;
}

LIBC char *strtok(char *text, const char *separators) {
    static char *rest;
    return strtok_r(text, separators, &rest);
}

LIBC div_t div(int a, int b) { return (div_t){a / b, a % b}; }
LIBC ldiv_t ldiv(long a, long b) { return (ldiv_t){a / b, a % b}; }
LIBC lldiv_t lldiv(long long a, long long b) { return (lldiv_t){a / b, a % b}; }
LIBC imaxdiv_t imaxdiv(intmax_t a, intmax_t b) { return (imaxdiv_t){a / b, a % b}; }

enum { MAX_HANDLERS = 32 };
static void (*quick_handlers[MAX_HANDLERS])(void);
static int quick_count;

LIBC int at_quick_exit(void (*handler)(void)) {
    if (quick_count == MAX_HANDLERS) return -1;
    quick_handlers[quick_count++] = handler;
    return 0;
}

LIBC void quick_exit(int status) {
    while (quick_count) quick_handlers[--quick_count]();
    _Exit(status);
}

LIBC struct lconv *localeconv(void) {
    static struct lconv c_locale = {".", "", "", "", "", "", "", "", "", "", CHAR_MAX, CHAR_MAX};
    return &c_locale;
}
