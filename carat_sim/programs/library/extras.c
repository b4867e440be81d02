/* Small functions that are simplest to write in terms of the others. */
#include <complex.h>
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "library.h"

/* The compiler calls these for _Complex multiplication and division. */
#define UNIT(x) __builtin_copysignl(isinf(x) ? 1 : 0, x)
static long double _Complex product(long double a, long double b, long double c, long double d) {
    long double scale = 1; /* an infinity times a number is an infinity, as C's Annex G says */
    if (isinf(a) || isinf(b))
        a = UNIT(a), b = UNIT(b), scale = INFINITY;
    if (isinf(c) || isinf(d))
        c = UNIT(c), d = UNIT(d), scale = INFINITY;
    return __builtin_complex(scale * (a * c - b * d), scale * (a * d + b * c));
}

/* Smith's way, which squares nothing and so does not overflow. */
static long double _Complex quotient(long double a, long double b, long double c, long double d) {
    long double scale = 1, infinity = __builtin_copysignl(INFINITY, c);
    if (c == 0 && d == 0)
        return __builtin_complex(infinity * a, infinity * b);
    if (isinf(a) || isinf(b))
        a = UNIT(a), b = UNIT(b), scale = INFINITY;
    if (isinf(c) || isinf(d))
        c = UNIT(c), d = UNIT(d), scale *= 0;
    int is_wide = __builtin_fabsl(c) >= __builtin_fabsl(d);
    long double ratio = is_wide ? d / c : c / d, norm = is_wide ? c + d * ratio : c * ratio + d;
    long double x = is_wide ? a + b * ratio : a * ratio + b,
                y = is_wide ? b - a * ratio : b * ratio - a;
    return __builtin_complex(scale * x / norm, scale * y / norm);
}

#define COMPLEX_HELPERS(real, suffix)                                                              \
    LIBC real _Complex __mul##suffix(real a, real b, real c, real d) {                             \
        return product(a, b, c, d);                                                                \
    }                                                                                              \
    LIBC real _Complex __div##suffix(real a, real b, real c, real d) {                             \
        return quotient(a, b, c, d);                                                               \
    }
COMPLEX_HELPERS(float, sc3)
COMPLEX_HELPERS(double, dc3)
COMPLEX_HELPERS(long double, xc3)

/* musl supplies the functions for float and double. Its long double ones are no wider than those.
 */
#define COMPLEX_FUNCTIONS(real, s)                                                                 \
    LIBC real cabs##s(real _Complex z) {                                                           \
        return hypot##s(__real__ z, __imag__ z);                                                   \
    }                                                                                              \
    LIBC real carg##s(real _Complex z) {                                                           \
        return atan2##s(__imag__ z, __real__ z);                                                   \
    }                                                                                              \
    LIBC real _Complex clog##s(real _Complex z) {                                                  \
        return __builtin_complex(log##s(cabs##s(z)), carg##s(z));                                  \
    }                                                                                              \
    LIBC real _Complex cexp##s(real _Complex z) {                                                  \
        return exp##s(__real__ z) * __builtin_complex(cos##s(__imag__ z), sin##s(__imag__ z));     \
    }                                                                                              \
    LIBC real _Complex cpow##s(real _Complex z, real _Complex w) {                                 \
        return cexp##s(w * clog##s(z));                                                            \
    }                                                                                              \
    LIBC real _Complex csqrt##s(real _Complex z) {                                                 \
        real x = sqrt##s((cabs##s(z) + __real__ z) / 2),                                           \
             y = sqrt##s((cabs##s(z) - __real__ z) / 2);                                           \
        return __builtin_complex(x, copysign##s(y, __imag__ z));                                   \
    }
COMPLEX_FUNCTIONS(long double, l)

LIBC int fegetround(void) {
    return FE_TONEAREST;
}
LIBC int fesetround(int mode) {
    return mode != FE_TONEAREST;
}

LIBC uint32_t htonl(uint32_t n) {
    return __builtin_bswap32(n);
}
LIBC uint32_t ntohl(uint32_t n) {
    return __builtin_bswap32(n);
}
LIBC uint16_t htons(uint16_t n) {
    return __builtin_bswap16(n);
}
LIBC uint16_t ntohs(uint16_t n) {
    return __builtin_bswap16(n);
}

/* For programs that write their own malloc: the break moves within one mapping. */
LIBC void *sbrk(intptr_t change) {
    enum { BREAK_LIMIT = 16 << 20 };
    static char *area;
    static intptr_t used;
    if (!area) {
        char *made =
            mmap(NULL, BREAK_LIMIT, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (made == MAP_FAILED)
            return made;
        area = made;
    }
    if (change < -used || change > BREAK_LIMIT - used)
        return errno = ENOMEM, (void *)-1;
    used += change;
    intptr_t kept = (used + 4095) & -4096; /* whole pages go back, and come again as zeros */
    if (kept < used - change && madvise(area + kept, used - change - kept, MADV_DONTNEED))
        __builtin_memset(area + kept, 0, used - change - kept); /* the pages are larger */
    return area + used - change;
}

LIBC int brk(void *end) {
    return sbrk((char *)end - (char *)sbrk(0)) == (void *)-1 ? -1 : 0;
}

#define COMPLEX_TRIGONOMETRY(real, s)                                                              \
    LIBC real _Complex csinh##s(real _Complex z) {                                                 \
        real x = __real__ z, y = __imag__ z;                                                       \
        return __builtin_complex(sinh##s(x) * cos##s(y), cosh##s(x) * sin##s(y));                  \
    }                                                                                              \
    LIBC real _Complex ccosh##s(real _Complex z) {                                                 \
        real x = __real__ z, y = __imag__ z;                                                       \
        return __builtin_complex(cosh##s(x) * cos##s(y), sinh##s(x) * sin##s(y));                  \
    }                                                                                              \
    LIBC real _Complex ctanh##s(real _Complex z) {                                                 \
        return csinh##s(z) / ccosh##s(z);                                                          \
    }                                                                                              \
    LIBC real _Complex csin##s(real _Complex z) {                                                  \
        return -I * csinh##s(I * z);                                                               \
    }                                                                                              \
    LIBC real _Complex ccos##s(real _Complex z) {                                                  \
        return ccosh##s(I * z);                                                                    \
    }                                                                                              \
    LIBC real _Complex ctan##s(real _Complex z) {                                                  \
        return -I * ctanh##s(I * z);                                                               \
    }                                                                                              \
    LIBC real _Complex casinh##s(real _Complex z) {                                                \
        return clog##s(z + csqrt##s(z * z + 1));                                                   \
    }                                                                                              \
    LIBC real _Complex cacosh##s(real _Complex z) {                                                \
        return clog##s(z + csqrt##s(z + 1) * csqrt##s(z - 1));                                     \
    }                                                                                              \
    LIBC real _Complex catanh##s(real _Complex z) {                                                \
        return (clog##s(1 + z) - clog##s(1 - z)) / 2;                                              \
    }                                                                                              \
    LIBC real _Complex casin##s(real _Complex z) {                                                 \
        return -I * casinh##s(I * z);                                                              \
    }                                                                                              \
    LIBC real _Complex cacos##s(real _Complex z) {                                                 \
        return acos##s(0) - casin##s(z);                                                           \
    }                                                                                              \
    LIBC real _Complex catan##s(real _Complex z) {                                                 \
        return -I * catanh##s(I * z);                                                              \
    }                                                                                              \
    LIBC real _Complex cproj##s(real _Complex z) {                                                 \
        if (!isinf(__real__ z) && !isinf(__imag__ z))                                              \
            return z;                                                                              \
        return __builtin_complex((real)INFINITY, copysign##s(0, __imag__ z));                      \
    }
COMPLEX_TRIGONOMETRY(long double, l)
