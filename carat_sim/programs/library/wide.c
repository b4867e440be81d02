/* <wchar.h> and <uchar.h>. The multibyte encoding is UTF-8, and streams have no orientation. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uchar.h>
#include <wchar.h>
#include <wctype.h>

#include "library.h"

LIBC wchar_t *wmemcpy(wchar_t *to, const wchar_t *from, size_t n) { return memcpy(to, from, 4 * n); }
LIBC wchar_t *wmemmove(wchar_t *to, const wchar_t *from, size_t n) { return memmove(to, from, 4 * n); }
LIBC wchar_t *wmemset(wchar_t *to, wchar_t c, size_t n) {
    while (n--) to[n] = c;
    return to;
}
LIBC wchar_t *wmemchr(const wchar_t *s, wchar_t c, size_t n) {
    for (; n; n--, s++)
        if (*s == c) return (wchar_t *)s;
    return NULL;
}
LIBC int wmemcmp(const wchar_t *a, const wchar_t *b, size_t n) {
    for (; n && *a == *b; n--) a++, b++;
    return n ? (*a > *b) - (*a < *b) : 0;
}
LIBC size_t wcsnlen(const wchar_t *s, size_t n) {
    wchar_t *end = wmemchr(s, 0, n);
    return end ? end - s : n;
}
LIBC int wcsncmp(const wchar_t *a, const wchar_t *b, size_t n) {
    return wmemcmp(a, b, wcsnlen(a, n) < n ? wcslen(a) + 1 : n);
}
LIBC int wcscmp(const wchar_t *a, const wchar_t *b) { return wmemcmp(a, b, wcslen(a) + 1); }
LIBC int wcscoll(const wchar_t *a, const wchar_t *b) { return wcscmp(a, b); }
LIBC int wcscasecmp(const wchar_t *a, const wchar_t *b) {
    while (*a && towlower(*a) == towlower(*b)) a++, b++;
    return towlower(*a) - towlower(*b);
}
LIBC wchar_t *wcscpy(wchar_t *to, const wchar_t *from) { return wmemcpy(to, from, wcslen(from) + 1); }
LIBC wchar_t *wcsncpy(wchar_t *to, const wchar_t *from, size_t n) {
    return wmemcpy(wmemset(to, 0, n), from, wcsnlen(from, n));
}
LIBC wchar_t *wcsncat(wchar_t *to, const wchar_t *from, size_t n) {
    n = wcsnlen(from, n);
    wmemcpy(to + wcslen(to), from, n)[n] = 0;
    return to;
}
LIBC wchar_t *wcscat(wchar_t *to, const wchar_t *from) { return wcsncat(to, from, -1); }
LIBC wchar_t *wcsdup(const wchar_t *s) {
    wchar_t *copy = malloc(4 * wcslen(s) + 4);
    return copy ? wcscpy(copy, s) : NULL;
}
LIBC wchar_t *wcschr(const wchar_t *s, wchar_t c) { return wmemchr(s, c, wcslen(s) + 1); }
LIBC wchar_t *wcsrchr(const wchar_t *s, wchar_t c) {
    for (size_t at = wcslen(s) + 1; at--;)
        if (s[at] == c) return (wchar_t *)s + at;
    return NULL;
}
LIBC wchar_t *wcsstr(const wchar_t *s, const wchar_t *part) {
    for (size_t n = wcslen(part); wmemcmp(s, part, n); s++)
        if (!*s) return NULL;
    return (wchar_t *)s;
}
static size_t run_of(const wchar_t *s, const wchar_t *set, int is_in) {
    size_t n = 0;
    while (s[n] && !!wcschr(set, s[n]) == is_in) n++;
    return n;
}
LIBC size_t wcsspn(const wchar_t *s, const wchar_t *set) { return run_of(s, set, 1); }
LIBC size_t wcscspn(const wchar_t *s, const wchar_t *set) { return run_of(s, set, 0); }
LIBC wchar_t *wcspbrk(const wchar_t *s, const wchar_t *set) {
    return *(s += wcscspn(s, set)) ? (wchar_t *)s : NULL;
}
LIBC wchar_t *wcstok(wchar_t *s, const wchar_t *set, wchar_t **rest) {
    if ((!s && !(s = *rest)) || !*(s += wcsspn(s, set))) return *rest = NULL;
    if (*(*rest = s + wcscspn(s, set))) *(*rest)++ = 0;
    return s;
}

/* A state holds the bytes of an unfinished character, and then how many there are. */
LIBC size_t mbrtowc(wchar_t *c, const char *s, size_t n, mbstate_t *state) {
    static mbstate_t own;
    unsigned char *held = (unsigned char *)(state ? state : &own);
    if (!s) c = NULL, s = "", n = 1;
    for (size_t used = 1; used <= n; used++) {
        held[held[4]++] = s[used - 1];
        int length = held[0] < 0xc2 || held[0] > 0xf4 ? 1 : held[0] < 0xe0 ? 2 : held[0] < 0xf0 ? 3 : 4;
        if (held[4] < length && (held[4] == 1 || held[held[4] - 1] >> 6 == 2)) continue;
        int taken = mbtowc(c, (char *)held, held[4]);
        held[4] = 0;
        return taken > 0 ? used : taken;
    }
    return -2;
}
LIBC int mbsinit(const mbstate_t *state) { return !state || !((char *)state)[4]; }
LIBC size_t mbrlen(const char *s, size_t n, mbstate_t *state) { return mbrtowc(NULL, s, n, state); }
LIBC size_t wcrtomb(char *s, wchar_t c, mbstate_t *state) { return s ? wctomb(s, c) : 1; }
LIBC size_t mbrtoc32(char32_t *c, const char *s, size_t n, mbstate_t *t) { return mbrtowc((wchar_t *)c, s, n, t); }
LIBC size_t c32rtomb(char *s, char32_t c, mbstate_t *state) { return wcrtomb(s, c, state); }
LIBC wint_t btowc(int c) { return c >= 0 && c < 128 ? c : WEOF; }
LIBC int wctob(wint_t c) { return c < 128 ? (int)c : EOF; }

LIBC size_t mbsnrtowcs(wchar_t *to, const char **from, size_t left, size_t room, mbstate_t *state) {
    const char *s = *from;
    size_t count = 0, used = 1;
    for (; left && (!to || count < room); count++, s += used, left -= used)
        if ((used = mbrtowc(to ? to + count : NULL, s, left, state)) - 1 >= 4) break;
    if (to) *from = !used ? NULL : used == -2 ? s + left : s;
    return used == -1 ? used : count;
}
LIBC size_t wcsnrtombs(char *to, const wchar_t **from, size_t left, size_t room, mbstate_t *state) {
    const wchar_t *s = *from;
    size_t count = 0;
    for (char bytes[4]; left && s; left--) {
        int size = wctomb(bytes, *s);
        if (size < 0) return -1;
        if (to && count + size > room) break;
        if (to) memcpy(to + count, bytes, size);
        if (*s) count += size, s++;
        else s = NULL;
    }
    if (to) *from = s;
    return count;
}
LIBC size_t mbsrtowcs(wchar_t *to, const char **from, size_t n, mbstate_t *t) { return mbsnrtowcs(to, from, -1, n, t); }
LIBC size_t wcsrtombs(char *to, const wchar_t **from, size_t n, mbstate_t *t) { return wcsnrtombs(to, from, -1, n, t); }

/* Numbers, input and output go through the narrow functions. */
#define NARROWED(name, wide)               \
    char name[4 * wcslen(wide) + 1];       \
    if (wcstombs(name, wide, sizeof name) == -1) *name = 0

#define NUMBER(type, name, narrow_call, ...)                             \
    LIBC type name(const wchar_t *s, wchar_t **end, ##__VA_ARGS__) {     \
        NARROWED(text, s);                                               \
        char *stop;                                                      \
        type value = narrow_call;                                        \
        if (end) *end = (wchar_t *)s + (stop - text);                    \
        return value;                                                    \
    }
NUMBER(long, wcstol, strtol(text, &stop, base), int base)
NUMBER(long long, wcstoll, strtoll(text, &stop, base), int base)
NUMBER(unsigned long, wcstoul, strtoul(text, &stop, base), int base)
NUMBER(unsigned long long, wcstoull, strtoull(text, &stop, base), int base)
NUMBER(float, wcstof, strtof(text, &stop))
NUMBER(double, wcstod, strtod(text, &stop))
NUMBER(long double, wcstold, strtold(text, &stop))

int __sim_vasprintf_wide(char **, const char *, va_list); /* its widths count characters */

static int print(FILE *file, wchar_t *to, size_t room, const wchar_t *wide, va_list arguments) {
    NARROWED(format, wide);
    char *text;
    int size = __sim_vasprintf_wide(&text, format, arguments);
    if (size < 0) return -1;
    size_t count = mbstowcs(NULL, text, 0);
    if (file) fwrite(text, 1, size, file);
    else if (room) to[mbstowcs(to, text, room - 1) == -1 || count >= room ? room - 1 : count] = 0;
    free(text);
    return file || count < room ? count : -1;
}
LIBC int vfwprintf(FILE *file, const wchar_t *format, va_list list) { return print(file, NULL, 0, format, list); }
LIBC int vwprintf(const wchar_t *format, va_list list) { return vfwprintf(stdout, format, list); }
LIBC int vswprintf(wchar_t *to, size_t n, const wchar_t *format, va_list list) { return print(NULL, to, n, format, list); }
LIBC int wprintf(const wchar_t *format, ...) { WITH_LIST(format, vwprintf(format, list)); }
LIBC int fwprintf(FILE *file, const wchar_t *format, ...) { WITH_LIST(format, vfwprintf(file, format, list)); }
LIBC int swprintf(wchar_t *to, size_t n, const wchar_t *format, ...) { WITH_LIST(format, vswprintf(to, n, format, list)); }
LIBC int swscanf(const wchar_t *s, const wchar_t *wide, ...) {
    NARROWED(text, s);
    NARROWED(format, wide);
    WITH_LIST(wide, vsscanf(text, format, list));
}

LIBC int fwide(FILE *file, int mode) { return mode; }
LIBC wint_t fputwc(wchar_t c, FILE *file) { return fprintf(file, "%lc", c) < 0 ? WEOF : c; }
LIBC wint_t putwc(wchar_t c, FILE *file) { return fputwc(c, file); }
LIBC wint_t putwchar(wchar_t c) { return fputwc(c, stdout); }
LIBC int fputws(const wchar_t *s, FILE *file) { return fprintf(file, "%ls", s); }
LIBC wint_t fgetwc(FILE *file) {
    mbstate_t state = {0};
    wchar_t c;
    size_t used = -2;
    for (int byte; used == -2 && (byte = fgetc(file)) != EOF;) used = mbrtowc(&c, &(char){byte}, 1, &state);
    return used <= 1 ? c : WEOF;
}
LIBC wint_t getwc(FILE *file) { return fgetwc(file); }
LIBC wint_t getwchar(void) { return fgetwc(stdin); }
LIBC wint_t ungetwc(wint_t c, FILE *file) {
    char bytes[4];
    for (int size = c == WEOF ? 0 : wctomb(bytes, c); size-- > 0;) ungetc((unsigned char)bytes[size], file);
    return c;
}
LIBC wchar_t *fgetws(wchar_t *to, int room, FILE *file) {
    int count = 0;
    for (wint_t c = 0; c != '\n' && count < room - 1 && (c = fgetwc(file)) != WEOF;) to[count++] = c;
    return count ? to[count] = 0, to : NULL;
}
