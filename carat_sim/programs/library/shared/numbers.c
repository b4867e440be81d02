/* What printf and scanf need of <math.h> and of UTF-8. */
#include "port.h"

#include "math/__fpclassifyl.c"
#include "math/__signbitl.c"
#include "math/scalbn.c"
#include "math/scalbnl.c"

#include "multibyte/internal.c"
#include "multibyte/mbrtowc.c"
#include "multibyte/mbsinit.c"
#include "multibyte/wcrtomb.c"
#include "multibyte/wctomb.c"

enum { SIGN_BIT = 0x8000, EXPONENT_OF_A_HALF = 0x3FFE };

long double copysignl(long double magnitude, long double sign) {
    union ldshape result = {magnitude};
    result.i.se = (result.i.se & ~SIGN_BIT) | (__signbitl(sign) ? SIGN_BIT : 0);
    return result.f;
}

/* Of a finite number. */
long double frexpl(long double number, int *exponent) {
    int extra = __fpclassifyl(number) == FP_SUBNORMAL ? LDBL_MANT_DIG : 0;
    union ldshape parts = {extra ? scalbnl(number, extra) : number};
    *exponent = parts.i.m ? (parts.i.se & ~SIGN_BIT) - EXPONENT_OF_A_HALF - extra : 0;
    if (parts.i.m)
        parts.i.se = (parts.i.se & SIGN_BIT) | EXPONENT_OF_A_HALF;
    return parts.f;
}

/* The divisor is a power of two, and the quotient fits in 64 bits. */
long double fmodl(long double dividend, long double divisor) {
    long double whole = (long double)(uint64_t)fabsl(dividend / divisor);
    return dividend - copysignl(whole * divisor, dividend);
}
