/* The x87's 80-bit arithmetic, for native code on any host.
 *
 *     | sign, 1 | biased exponent, 15 | significand, 64, with its leading one |
 *
 * It takes zeros and normal numbers. For anything else, as an operand or a result, it answers
 * false, and machine/floats.py does the work. */
#include "machine/base.h"

#define U128 unsigned __int128

typedef enum {
    EXTENDED_ADD,
    EXTENDED_SUB,
    EXTENDED_MUL,
    EXTENDED_DIV,
    EXTENDED_COMPARE, /* gives -1, 0 or 1 */
    EXTENDED_FROM_SIGNED,
    EXTENDED_FROM_UNSIGNED,
    EXTENDED_FROM_DOUBLE,
    EXTENDED_TO_SIGNED,
    EXTENDED_TO_UNSIGNED,
    EXTENDED_TO_DOUBLE,
    EXTENDED_TO_FLOAT,
} ExtendedOperation;

/* Its value is digits * 2^scale. If any digit has been lost, the lowest one is set. */
struct Exact {
    U128 digits;
    int scale;
    bool is_negative;
};

/* The digits of a format's significand, the bits of its exponent, and the bits that store those
 * digits: the IEEE formats leave the leading one out. */
struct Format {
    int digits, exponent_bits, stored;
};

static const struct Format X87 = {64, 15, 64};
static const struct Format BINARY64 = {53, 11, 52};
static const struct Format BINARY32 = {24, 8, 23};

static int bias_of(struct Format format) {
    return (1 << (format.exponent_bits - 1)) - 1;
}

static bool unpack_float(U128 bits, struct Format format, struct Exact *value) {
    u64 leading_one = 1ULL << (format.digits - 1);
    u64 stored = (u64)(bits & (((U128)1 << format.stored) - 1));
    int biased = (int)(bits >> format.stored) & ((1 << format.exponent_bits) - 1);
    value->is_negative = bits >> (format.stored + format.exponent_bits) & 1;
    value->digits = biased ? stored | leading_one : 0;
    value->scale = biased - bias_of(format) - (format.digits - 1);
    return biased ? biased <= 2 * bias_of(format) : !stored;
}

/* Round to the nearest, with ties going to even. */
static bool pack_float(struct Exact value, struct Format format, U128 *bits) {
    *bits = (U128)value.is_negative << (format.stored + format.exponent_bits);
    if (!value.digits)
        return true;
    int unused = __builtin_clzg(value.digits);
    int biased = value.scale + 127 - unused + bias_of(format);
    bool is_subnormal = biased <= 0;
    U128 kept = value.digits << unused >> (128 - format.digits);
    U128 lost = value.digits << unused << format.digits;
    U128 half = (U128)1 << 127;
    kept += lost > half || (lost == half && kept & 1);
    if (kept >> format.digits) {
        kept >>= 1;
        biased++;
    }
    *bits |= (U128)biased << format.stored | (kept & (((U128)1 << format.stored) - 1));
    return !is_subnormal && biased <= 2 * bias_of(format);
}

static struct Exact exact_sum(struct Exact a, struct Exact b) {
    if (!a.digits && !b.digits)
        return (struct Exact){.is_negative = a.is_negative && b.is_negative};
    if (a.scale < b.scale || (a.scale == b.scale && a.digits < b.digits))
        return exact_sum(b, a);
    int distance = (int)min(a.scale - b.scale, 127);
    U128 larger = a.digits << 63;
    U128 smaller = b.digits << 63 >> distance;
    smaller |= smaller << distance != b.digits << 63;
    U128 digits = a.is_negative == b.is_negative ? larger + smaller : larger - smaller;
    return (struct Exact){digits, a.scale - 63, a.is_negative && digits};
}

/* Long division, to a few more digits than rounding needs. */
static struct Exact exact_quotient(struct Exact a, struct Exact b) {
    enum { PLACES = 68 };
    U128 remainder = a.digits;
    U128 digits = 0;
    for (int place = 0; place < PLACES; place++) {
        bool goes = b.digits <= remainder;
        remainder = (remainder - (__builtin_unpredictable(goes) ? b.digits : 0)) << 1;
        digits = digits << 1 | goes;
    }
    digits |= remainder != 0;
    return (struct Exact){digits, a.scale - b.scale - (PLACES - 1), a.is_negative != b.is_negative};
}

static bool calculate_extended(ExtendedOperation operation, struct Exact a, struct Exact b,
                               U128 *bits) {
    if (operation == EXTENDED_MUL) {
        bool is_negative = a.is_negative != b.is_negative;
        struct Exact product = {a.digits * b.digits, a.scale + b.scale, is_negative};
        return pack_float(product, X87, bits);
    }
    if (operation == EXTENDED_DIV)
        return b.digits && pack_float(exact_quotient(a, b), X87, bits);
    b.is_negative ^= operation != EXTENDED_ADD;
    struct Exact sum = exact_sum(a, b);
    if (operation != EXTENDED_COMPARE)
        return pack_float(sum, X87, bits);
    *bits = sum.is_negative ? -1 : 1;
    *bits = sum.digits ? *bits : 0;
    return true;
}

static bool truncate_extended(struct Exact value, bool is_signed, U128 *bits) {
    u64 whole = value.scale > -64 && value.scale <= 0 ? (u64)value.digits >> -value.scale : 0;
    *bits = value.is_negative ? -whole : whole;
    return value.scale <= 0 && (is_signed ? (i64)whole >= 0 : !value.is_negative);
}

static bool extended_result(ExtendedOperation operation, const U128 *operands, U128 *bits) {
    struct Exact a = {(u64)operands[0]};
    struct Exact b;
    if (operation == EXTENDED_FROM_SIGNED && (i64)a.digits < 0)
        a = (struct Exact){-(u64)a.digits, .is_negative = true};
    if (operation == EXTENDED_FROM_SIGNED || operation == EXTENDED_FROM_UNSIGNED)
        return pack_float(a, X87, bits);
    if (operation == EXTENDED_FROM_DOUBLE)
        return unpack_float(operands[0], BINARY64, &a) && pack_float(a, X87, bits);
    if (!unpack_float(operands[0], X87, &a))
        return false;
    if (operation == EXTENDED_TO_SIGNED || operation == EXTENDED_TO_UNSIGNED)
        return truncate_extended(a, operation == EXTENDED_TO_SIGNED, bits);
    if (operation == EXTENDED_TO_DOUBLE || operation == EXTENDED_TO_FLOAT)
        return pack_float(a, operation == EXTENDED_TO_DOUBLE ? BINARY64 : BINARY32, bits);
    return unpack_float(operands[1], X87, &b) && calculate_extended(operation, a, b, bits);
}

/* `place` has two operands of 16 bytes each, and the result replaces the first. */
bool extended_operate(void *place, ExtendedOperation operation) {
    U128 operands[2];
    U128 bits = 0;
    memcpy(operands, place, sizeof operands);
    bool is_usual = extended_result(operation, operands, &bits);
    memcpy(place, &bits, sizeof bits);
    return is_usual;
}
