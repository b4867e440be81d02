/* The names that glibc's and Apple's headers turn ordinary C into. */
#define _GNU_SOURCE
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "library.h"

/* Fortified calls, which are told how much room there is. */

static void fits(size_t size, size_t room) {
    if (size > room) fputs("buffer overflow detected\n", stderr), abort();
}
LIBC void *__memcpy_chk(void *to, const void *from, size_t n, size_t room) { return fits(n, room), memcpy(to, from, n); }
LIBC void *__memmove_chk(void *to, const void *from, size_t n, size_t room) { return fits(n, room), memmove(to, from, n); }
LIBC void *__memset_chk(void *to, int byte, size_t n, size_t room) { return fits(n, room), memset(to, byte, n); }
LIBC char *__strcpy_chk(char *to, const char *s, size_t room) { return fits(strlen(s) + 1, room), strcpy(to, s); }
LIBC char *__stpcpy_chk(char *to, const char *s, size_t room) { return fits(strlen(s) + 1, room), stpcpy(to, s); }
LIBC char *__strncpy_chk(char *to, const char *s, size_t n, size_t room) { return fits(n, room), strncpy(to, s, n); }
LIBC char *__strncat_chk(char *to, const char *s, size_t n, size_t room) {
    return fits(strlen(to) + strnlen(s, n) + 1, room), strncat(to, s, n);
}
LIBC char *__strcat_chk(char *to, const char *s, size_t room) { return __strncat_chk(to, s, strlen(s), room); }
LIBC size_t __strlcpy_chk(char *to, const char *s, size_t n, size_t room) { return fits(n, room), strlcpy(to, s, n); }
LIBC size_t __strlcat_chk(char *to, const char *s, size_t n, size_t room) { return fits(n, room), strlcat(to, s, n); }
LIBC char *__fgets_chk(char *to, size_t room, int n, FILE *file) { return fits(n, room), fgets(to, n, file); }
LIBC size_t __fread_chk(void *to, size_t room, size_t size, size_t n, FILE *file) {
    return fits(size * n, room), fread(to, size, n, file);
}
LIBC ssize_t __read_chk(int file, void *to, size_t n, size_t room) { return fits(n, room), read(file, to, n); }
LIBC int __vprintf_chk(int flag, const char *format, va_list list) { return vprintf(format, list); }
LIBC int __vfprintf_chk(FILE *file, int flag, const char *format, va_list list) { return vfprintf(file, format, list); }
LIBC int __vsnprintf_chk(char *to, size_t n, int flag, size_t room, const char *format, va_list list) {
    return fits(n, room), vsnprintf(to, n, format, list);
}
LIBC int __vsprintf_chk(char *to, int flag, size_t room, const char *format, va_list list) {
    int size = vsnprintf(to, room, format, list);
    return fits(size + 1, room), size;
}
LIBC int __printf_chk(int flag, const char *format, ...) { WITH_LIST(format, vprintf(format, list)); }
LIBC int __fprintf_chk(FILE *file, int flag, const char *format, ...) { WITH_LIST(format, vfprintf(file, format, list)); }
LIBC int __sprintf_chk(char *to, int flag, size_t room, const char *format, ...) {
    WITH_LIST(format, __vsprintf_chk(to, flag, room, format, list));
}
LIBC int __snprintf_chk(char *to, size_t n, int flag, size_t room, const char *format, ...) {
    WITH_LIST(format, __vsnprintf_chk(to, n, flag, room, format, list));
}

/* Both libraries' <ctype.h> look characters up in tables, with these bits for each class. */

#define IN(c, low, high) ((c) >= low && (c) <= high)
#define ALPHA(c) IN((c) | 32, 'a', 'z')
#define CLASSES(c, upper, lower, alpha, digit, xdigit, space, print, graph, blank, cntrl, punct, alnum) \
    (IN(c, 'A', 'Z') * upper | IN(c, 'a', 'z') * lower | ALPHA(c) * (alpha | alnum) |                   \
     IN(c, '0', '9') * (digit | xdigit | alnum) | IN((c) | 32, 'a', 'f') * xdigit |                     \
     (IN(c, 9, 13) || (c) == 32) * space | IN(c, 32, 126) * print | IN(c, 33, 126) * graph |            \
     ((c) == 9 || (c) == 32) * blank | (IN(c, 0, 31) || (c) == 127) * cntrl |                           \
     (IN(c, 33, 126) && !ALPHA(c) && !IN(c, '0', '9')) * punct)
#define GLIBC(c) CLASSES(c, 0x100, 0x200, 0x400, 0x800, 0x1000, 0x2000, 0x4000, 0x8000, 1, 2, 4, 8)
#define APPLE(c) CLASSES(c, 0x8000, 0x1000, 0x100, 0x400, 0x10000, 0x4000, 0x40000, 0x800, 0x20000, 0x200, 0x2000, 0)
#define LOWER(c) ((c) + 32 * IN(c, 'A', 'Z'))
#define UPPER(c) ((c) - 32 * IN(c, 'a', 'z'))
#define OF4(f, c) f(c), f(c + 1), f(c + 2), f(c + 3)
#define OF16(f, c) OF4(f, c), OF4(f, c + 4), OF4(f, c + 8), OF4(f, c + 12)
#define OF64(f, c) OF16(f, c), OF16(f, c + 16), OF16(f, c + 32), OF16(f, c + 48)
#define OF128(f, c) OF64(f, c), OF64(f, c + 64)
#define TABLE(type, name, f)                                                          \
    LIBC const type **name(void) {                                                    \
        static const type table[] = {OF128(f, -128), OF128(f, 0), OF128(f, 128)};     \
        static const type *middle = table + 128;                                      \
        return &middle;                                                               \
    }
TABLE(unsigned short, __ctype_b_loc, GLIBC)
TABLE(int, __ctype_tolower_loc, LOWER)
TABLE(int, __ctype_toupper_loc, UPPER)

LIBC const struct { char header[60]; unsigned classes[256]; } _DefaultRuneLocale = {"", {OF128(APPLE, 0)}};
LIBC int __maskrune(int c, unsigned long mask) { return IN(c, 0, 255) ? _DefaultRuneLocale.classes[c] & mask : 0; }
LIBC int __tolower(int c) { return LOWER(c); }
LIBC int __toupper(int c) { return UPPER(c); }

LIBC int __overflow(FILE *file, int c) { return fputc(c, file); }
LIBC int __uflow(FILE *file) { return fgetc(file); }
LIBC int _IO_putc(int c, FILE *file) { return fputc(c, file); }
LIBC int _IO_getc(FILE *file) { return fgetc(file); }
LIBC void (*__sysv_signal(int number, void (*handler)(int)))(int) { return signal(number, handler); }

/* Apple's. */

_Noreturn void __assert_fail(const char *, const char *, int, const char *);
LIBC void __assert_rtn(const char *function, const char *file, int line, const char *text) {
    __assert_fail(text, file, line, function);
}
LIBC int *__error(void) { return &errno; }
LIBC double __exp10(double x) { return pow(10, x); }
struct both { double sine, cosine; };
LIBC struct both __sincos_stret(double x) { return (struct both){sin(x), cos(x)}; }
LIBC void memset_pattern16(char *to, const char *pattern, size_t n) {
    for (size_t at = 0; at < n; at += 16) memcpy(to + at, pattern, n - at < 16 ? n - at : 16);
}

/* Its va_list is a plain pointer. The linker sends its calls here, to be given one of ours. */
#define OURS(call)                                       \
    va_list list = {{48, 176, arguments, NULL}};         \
    return call
LIBC int __apple_vprintf(const char *format, char *arguments) { OURS(vprintf(format, list)); }
LIBC int __apple_vfprintf(FILE *file, const char *format, char *arguments) { OURS(vfprintf(file, format, list)); }
LIBC int __apple_vsprintf(char *to, const char *format, char *arguments) { OURS(vsprintf(to, format, list)); }
LIBC int __apple_vasprintf(char **to, const char *format, char *arguments) { OURS(vasprintf(to, format, list)); }
LIBC int __apple_vsscanf(const char *s, const char *format, char *arguments) { OURS(vsscanf(s, format, list)); }
LIBC int __apple_vsnprintf(char *to, size_t n, const char *format, char *arguments) { OURS(vsnprintf(to, n, format, list)); }
LIBC int __apple___vsprintf_chk(char *to, int flag, size_t room, const char *format, char *arguments) {
    OURS(__vsprintf_chk(to, flag, room, format, list));
}
LIBC int __apple___vsnprintf_chk(char *to, size_t n, int flag, size_t room, const char *format, char *arguments) {
    OURS(__vsnprintf_chk(to, n, flag, room, format, list));
}
