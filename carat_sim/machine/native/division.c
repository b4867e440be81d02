/* Dividing 128-bit integers. LLVM would call a library for this, which the host may lack. */
#include "machine/base.h"

#define U128 unsigned __int128

static U128 negated_if(bool is_negative, U128 value) {
    return is_negative ? -value : value;
}

/* A dividend and a divisor become the quotient and the remainder. It is long division, in binary.
 */
void divide_wide(void *pair, bool is_signed) {
    U128 values[2];
    memcpy(values, pair, sizeof values);
    bool top_is_negative = is_signed && values[0] >> 127;
    bool bottom_is_negative = is_signed && values[1] >> 127;
    U128 remainder = negated_if(top_is_negative, values[0]);
    U128 divisor = negated_if(bottom_is_negative, values[1]);
    U128 quotient = 0;
    int places = __builtin_clzg(divisor, 128) - __builtin_clzg(remainder, 128);
    for (U128 shifted = divisor << (places > 0 ? places : 0); places >= 0; places--) {
        bool goes = shifted <= remainder;
        remainder -= __builtin_unpredictable(goes) ? shifted : 0;
        quotient = quotient << 1 | goes;
        shifted >>= 1;
    }
    values[0] = negated_if(top_is_negative != bottom_is_negative, quotient);
    values[1] = negated_if(top_is_negative, remainder);
    memcpy(pair, values, sizeof values);
}
