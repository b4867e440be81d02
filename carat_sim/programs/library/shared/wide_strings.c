/* Wide strings, and turning them into UTF-8 and back. */
#include "port.h"

#include <wchar.h>
#include <wctype.h>

#include "multibyte/btowc.c"
#include "multibyte/c16rtomb.c"
#include "multibyte/c32rtomb.c"
#include "multibyte/mblen.c"
#include "multibyte/mbrlen.c"
#include "multibyte/mbrtoc16.c"
#include "multibyte/mbrtoc32.c"
#include "multibyte/mbsnrtowcs.c"
#include "multibyte/mbstowcs.c"
#include "multibyte/mbtowc.c"
#include "multibyte/wcsnrtombs.c"
#include "multibyte/wcsrtombs.c"
#include "multibyte/wcstombs.c"
#include "multibyte/wctob.c"
#include "string/wcscasecmp.c"
#include "string/wcsncasecmp.c"

#undef __GNUC__ /* or it reads whole words, even past the end of a string */
#include "multibyte/mbsrtowcs.c"

size_t wcslen(const wchar_t *s) {
    size_t n = 0;
    while (s[n])
        n++;
    return n;
}
wchar_t *wcpcpy(wchar_t *to, const wchar_t *from) {
    return wcscpy(to, from) + wcslen(from);
}
wchar_t *wmemcpy(wchar_t *to, const wchar_t *from, size_t n) {
    return memcpy(to, from, 4 * n);
}
wchar_t *wmemmove(wchar_t *to, const wchar_t *from, size_t n) {
    return memmove(to, from, 4 * n);
}
wchar_t *wmemset(wchar_t *to, wchar_t c, size_t n) {
    while (n--)
        to[n] = c;
    return to;
}
wchar_t *wmemchr(const wchar_t *s, wchar_t c, size_t n) {
    for (; n; n--, s++)
        if (*s == c)
            return (wchar_t *)s;
    return NULL;
}
int wmemcmp(const wchar_t *a, const wchar_t *b, size_t n) {
    for (; n && *a == *b; n--)
        a++, b++;
    return n ? (*a > *b) - (*a < *b) : 0;
}
size_t wcsnlen(const wchar_t *s, size_t n) {
    size_t length = 0;
    while (length < n && s[length])
        length++;
    return length;
}
int wcsncmp(const wchar_t *a, const wchar_t *b, size_t n) {
    return wmemcmp(a, b, wcsnlen(a, n) < n ? wcslen(a) + 1 : n);
}
int wcscmp(const wchar_t *a, const wchar_t *b) {
    return wmemcmp(a, b, wcslen(a) + 1);
}
int wcscoll(const wchar_t *a, const wchar_t *b) {
    return wcscmp(a, b);
}
wchar_t *wcscpy(wchar_t *to, const wchar_t *from) {
    return wmemcpy(to, from, wcslen(from) + 1);
}
wchar_t *wcsncpy(wchar_t *to, const wchar_t *from, size_t n) {
    return wmemcpy(wmemset(to, 0, n), from, wcsnlen(from, n));
}
wchar_t *wcsncat(wchar_t *to, const wchar_t *from, size_t n) {
    n = wcsnlen(from, n);
    wmemcpy(to + wcslen(to), from, n)[n] = 0;
    return to;
}
wchar_t *wcscat(wchar_t *to, const wchar_t *from) {
    return wcsncat(to, from, -1);
}
wchar_t *wcsdup(const wchar_t *s) {
    wchar_t *copy = malloc(4 * wcslen(s) + 4);
    return copy ? wcscpy(copy, s) : NULL;
}
wchar_t *wcschr(const wchar_t *s, wchar_t c) {
    return wmemchr(s, c, wcslen(s) + 1);
}
wchar_t *wcsrchr(const wchar_t *s, wchar_t c) {
    for (size_t at = wcslen(s) + 1; at--;)
        if (s[at] == c)
            return (wchar_t *)s + at;
    return NULL;
}
wchar_t *wcsstr(const wchar_t *s, const wchar_t *part) {
    for (size_t n = wcslen(part); wmemcmp(s, part, n) != 0; s++)
        if (!*s)
            return NULL;
    return (wchar_t *)s;
}
static size_t run_of(const wchar_t *s, const wchar_t *set, int is_in) {
    size_t n = 0;
    while (s[n] && !!wcschr(set, s[n]) == is_in)
        n++;
    return n;
}
size_t wcsspn(const wchar_t *s, const wchar_t *set) {
    return run_of(s, set, 1);
}
size_t wcscspn(const wchar_t *s, const wchar_t *set) {
    return run_of(s, set, 0);
}
wchar_t *wcspbrk(const wchar_t *s, const wchar_t *set) {
    return *(s += wcscspn(s, set)) ? (wchar_t *)s : NULL;
}
wchar_t *wcstok(wchar_t *s, const wchar_t *set, wchar_t **rest) {
    s = s ? s : *rest;
    s += wcsspn(s, set);
    *rest = s + wcscspn(s, set);
    if (**rest)
        *(*rest)++ = 0;
    return s == *rest ? NULL : s;
}
