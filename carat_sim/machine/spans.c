/* The arithmetic of merged guards: the least and greatest value that a formula takes in a loop.
 * Values are signed and exact. If any operation could wrap, the span is unknown, and its guard
 * fails. Each operation is given the width in bits that its result must fit. */
#include "machine/spans.h"

#define WIDE __int128
#define UNKNOWN_SPAN ((Span){1, 0})

static inline bool both_known(const Span *a, const Span *b) {
    return a->low <= a->high && b->low <= b->high;
}

static inline bool fits_in(WIDE value, u64 bits) {
    i64 greatest = INT64_MAX >> (64 - bits);
    return value >= -greatest - 1 && value <= greatest;
}

static inline void set_span(Span *result, bool is_known, u64 bits, WIDE low, WIDE high) {
    bool fits = is_known && fits_in(low, bits) && fits_in(high, bits);
    *result = fits ? (Span){(i64)low, (i64)high} : UNKNOWN_SPAN;
}

/* A value that is too wide to be given exactly comes as the nearest one that can be. */
SHORTCUT void span_of_value(Span *result, u64 bits, i64 value) {
    bool is_exact = bits <= 64 || (value != INT64_MIN && value != INT64_MAX);
    *result = is_exact ? (Span){value, value} : UNKNOWN_SPAN;
}

SHORTCUT void span_add(Span *result, u64 bits, const Span *a, const Span *b) {
    set_span(result, both_known(a, b), bits, (WIDE)a->low + b->low, (WIDE)a->high + b->high);
}

SHORTCUT void span_sub(Span *result, u64 bits, const Span *a, const Span *b) {
    set_span(result, both_known(a, b), bits, (WIDE)a->low - b->high, (WIDE)a->high - b->low);
}

static inline void widen_to(WIDE *low, WIDE *high, WIDE value) {
    *low = value < *low ? value : *low;
    *high = value > *high ? value : *high;
}

SHORTCUT void span_mul(Span *result, u64 bits, const Span *a, const Span *b) {
    /* A count of trips may be too great for the width, and yet fit once the start is added. */
    if (a->low == 1 && a->high == 1) {
        *result = *b;
        return;
    }
    WIDE low = (WIDE)a->low * b->low;
    WIDE high = (WIDE)a->high * b->high;
    if (a->low < 0 || b->low < 0) {
        WIDE corner = high;
        high = low;
        widen_to(&low, &high, corner);
        widen_to(&low, &high, (WIDE)a->low * b->high);
        widen_to(&low, &high, (WIDE)a->high * b->low);
    }
    set_span(result, both_known(a, b), bits, low, high);
}

SHORTCUT void span_shl(Span *result, u64 bits, const Span *a, const Span *b) {
    Span factor = UNKNOWN_SPAN;
    if (both_known(a, b) && b->low >= 0 && b->high < (i64)min(bits, 63))
        factor = (Span){1LL << b->low, 1LL << b->high};
    span_mul(result, bits, a, &factor);
    set_span(result, both_known(result, result), bits, result->low, result->high);
}

SHORTCUT void span_or(Span *result, u64 bits, const Span *a, const Span *b) {
    bool is_known = both_known(a, b) && a->low >= 0 && b->low >= 0;
    set_span(result, is_known, bits, max(a->low, b->low), (WIDE)a->high + b->high);
}

SHORTCUT void span_trunc(Span *result, u64 bits, const Span *a) {
    set_span(result, both_known(a, a), bits, a->low, a->high);
}

SHORTCUT void span_sext(Span *result, u64 bits, const Span *a) {
    span_trunc(result, bits, a);
}

SHORTCUT void span_zext(Span *result, u64 bits, const Span *a) {
    set_span(result, both_known(a, a) && a->low >= 0, bits, a->low, a->high);
}

/* The parts of a loop's test, such as `ule`. */
enum { TEST_LESS = 1, TEST_GREATER = 2, TEST_EQUAL = 4, TEST_UNSIGNED = 8, TESTED_FIRST = 16 };

/* The trip numbers of a loop that goes on while `first + step * trip <test> bound`. */
SHORTCUT void span_trips(Span *result, u64 bits, u64 test, const Span *first, const Span *step,
                         const Span *bound) {
    *result = UNKNOWN_SPAN;
    i64 start = first->low;
    i64 stride = step->low;
    i64 limit = bound->low;
    if (start != first->high || stride != step->high || limit != bound->high || stride == 0)
        return;
    if (!(test & (stride > 0 ? TEST_LESS : TEST_GREATER)))
        return;
    u64 pace = stride > 0 ? stride : -(u64)stride;
    WIDE distance = stride > 0 ? (WIDE)limit - start : (WIDE)start - limit;
    bool must_land = (test & TEST_LESS) && (test & TEST_GREATER);
    if (must_land && (distance < 0 || (u64)distance % pace))
        return;
    if (test & TEST_EQUAL)
        distance++;
    WIDE passes = distance > 0 ? (WIDE)((u64)(distance - 1) / pace) + 1 : 0;
    WIDE last = start + stride * passes; /* the value that fails the test */
    if ((test & TEST_UNSIGNED) && (start < 0 || limit < 0 || last < 0))
        return;
    if ((test & TESTED_FIRST) && passes)
        passes--;
    set_span(result, fits_in(last, bits), 64, 0, passes);
}
