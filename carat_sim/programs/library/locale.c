/* There is one locale, so each function that takes one ignores it. libc++ calls them all. */
#define _GNU_SOURCE
#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <wchar.h>
#include <wctype.h>

#include "library.h"

static char the_locale;

LIBC locale_t newlocale(int mask, const char *name, locale_t base) {
    if (*name && strcmp(name, "C") && strcmp(name, "POSIX") && !strstr(name, "UTF-8")) return errno = ENOENT, NULL;
    return (locale_t)&the_locale;
}
LIBC locale_t uselocale(locale_t locale) { return (locale_t)&the_locale; }
LIBC void freelocale(locale_t locale) {}
LIBC size_t __ctype_get_mb_cur_max(void) { return 4; }

#define CLASS(name)                                              \
    LIBC int is##name##_l(int c, locale_t l) { return (is##name)(c); } \
    LIBC int isw##name##_l(wint_t c, locale_t l) { return (isw##name)(c); }
CLASS(alnum) CLASS(alpha) CLASS(blank) CLASS(cntrl) CLASS(digit) CLASS(graph)
CLASS(lower) CLASS(print) CLASS(punct) CLASS(space) CLASS(upper) CLASS(xdigit)

LIBC int toupper_l(int c, locale_t l) { return toupper(c); }
LIBC int tolower_l(int c, locale_t l) { return tolower(c); }
LIBC wint_t towupper_l(wint_t c, locale_t l) { return towupper(c); }
LIBC wint_t towlower_l(wint_t c, locale_t l) { return towlower(c); }
LIBC float strtof_l(const char *s, char **end, locale_t l) { return strtof(s, end); }
LIBC double strtod_l(const char *s, char **end, locale_t l) { return strtod(s, end); }
LIBC long double strtold_l(const char *s, char **end, locale_t l) { return strtold(s, end); }
LIBC int strcoll_l(const char *a, const char *b, locale_t l) { return strcmp(a, b); }
LIBC int wcscoll_l(const wchar_t *a, const wchar_t *b, locale_t l) { return wcscmp(a, b); }
LIBC size_t strxfrm_l(char *to, const char *s, size_t n, locale_t l) { return strxfrm(to, s, n); }
LIBC size_t strftime_l(char *to, size_t n, const char *format, const struct tm *when, locale_t l) {
    return strftime(to, n, format, when);
}
