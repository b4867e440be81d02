/* Small functions that are simplest to write in terms of the others. */
#include <complex.h>
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "library.h"

/* The compiler calls these for _Complex multiplication and division. */
#define COMPLEX_HELPERS(real, suffix)                                          \
    LIBC real _Complex __mul##suffix(real a, real b, real c, real d) {         \
        return __builtin_complex(a * c - b * d, a * d + b * c);                \
    }                                                                          \
    LIBC real _Complex __div##suffix(real a, real b, real c, real d) {         \
        long double norm = (long double)c * c + (long double)d * d;            \
        real x = ((long double)a * c + (long double)b * d) / norm;             \
        real y = ((long double)b * c - (long double)a * d) / norm;             \
        return __builtin_complex(x, y);                                        \
    }
COMPLEX_HELPERS(float, sc3)
COMPLEX_HELPERS(double, dc3)
COMPLEX_HELPERS(long double, xc3)

#define COMPLEX_FUNCTIONS(real, s)                                                                 \
    LIBC real cabs##s(real _Complex z) { return hypot##s(__real__ z, __imag__ z); }                \
    LIBC real carg##s(real _Complex z) { return atan2##s(__imag__ z, __real__ z); }                \
    LIBC real _Complex clog##s(real _Complex z) { return __builtin_complex(log##s(cabs##s(z)), carg##s(z)); } \
    LIBC real _Complex cexp##s(real _Complex z) {                                                  \
        return exp##s(__real__ z) * __builtin_complex(cos##s(__imag__ z), sin##s(__imag__ z));     \
    }                                                                                              \
    LIBC real _Complex cpow##s(real _Complex z, real _Complex w) { return cexp##s(w * clog##s(z)); } \
    LIBC real _Complex csqrt##s(real _Complex z) {                                                 \
        real x = sqrt##s((cabs##s(z) + __real__ z) / 2), y = sqrt##s((cabs##s(z) - __real__ z) / 2); \
        return __builtin_complex(x, copysign##s(y, __imag__ z));                                   \
    }
COMPLEX_FUNCTIONS(float, f)
COMPLEX_FUNCTIONS(double, )
COMPLEX_FUNCTIONS(long double, l)

LIBC int fegetround(void) { return FE_TONEAREST; }
LIBC int fesetround(int mode) { return mode != FE_TONEAREST; }

LIBC uint32_t htonl(uint32_t n) { return __builtin_bswap32(n); }
LIBC uint32_t ntohl(uint32_t n) { return __builtin_bswap32(n); }
LIBC uint16_t htons(uint16_t n) { return __builtin_bswap16(n); }
LIBC uint16_t ntohs(uint16_t n) { return __builtin_bswap16(n); }

/* For programs that write their own malloc: the break moves within one mapping. */
LIBC void *sbrk(intptr_t change) {
    enum { BREAK_LIMIT = 16 << 20 };
    static char *area;
    static intptr_t used;
    if (!area) {
        char *made = mmap(NULL, BREAK_LIMIT, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (made == MAP_FAILED) return made;
        area = made;
    }
    if (change < -used || change > BREAK_LIMIT - used) return errno = ENOMEM, (void *)-1;
    used += change;
    return area + used - change;
}

LIBC int brk(void *end) { return sbrk((char *)end - (char *)sbrk(0)) == (void *)-1 ? -1 : 0; }

LIBC char *getcwd(char *buffer, size_t size) {
    if (!buffer) return strdup("/");
    return size < 2 ? errno = ERANGE, NULL : strcpy(buffer, "/");
}

static void strip_slashes(char *path) {
    for (size_t n = strlen(path); n > 1 && path[n - 1] == '/';) path[--n] = 0;
}

LIBC char *basename(char *path) {
    if (!path || !*path) return ".";
    strip_slashes(path);
    char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

LIBC char *dirname(char *path) {
    if (path) strip_slashes(path);
    char *slash = path ? strrchr(path, '/') : NULL;
    if (!slash) return ".";
    slash[1] = 0;
    strip_slashes(path);
    return path;
}

#define COMPLAIN(ending)                          \
    va_list arguments;                            \
    va_start(arguments, format);                  \
    if (format) vfprintf(stderr, format, arguments); \
    fprintf(stderr, ending)

LIBC void warn(const char *format, ...) { COMPLAIN(": %m\n"); }
LIBC void warnx(const char *format, ...) { COMPLAIN("\n"); }
LIBC void err(int status, const char *format, ...) { COMPLAIN(": %m\n"), exit(status); }
LIBC void errx(int status, const char *format, ...) { COMPLAIN("\n"), exit(status); }
