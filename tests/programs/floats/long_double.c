// Each long double function, over that type's whole range. Only the last bits may differ.
#define _GNU_SOURCE
#include <math.h>
#include <stdio.h>

#define NAMED(name) {#name, name##l}
#define COUNT(array) (int)(sizeof array / sizeof *array)

static const struct { const char *name; long double (*of)(long double); } of_one[] = {
    NAMED(sin), NAMED(cos), NAMED(tan), NAMED(asin), NAMED(acos), NAMED(atan), NAMED(sinh),
    NAMED(cosh), NAMED(tanh), NAMED(asinh), NAMED(acosh), NAMED(atanh), NAMED(exp), NAMED(exp2),
    NAMED(exp10), NAMED(expm1), NAMED(log), NAMED(log2), NAMED(log10), NAMED(log1p), NAMED(cbrt),
    NAMED(erf), NAMED(erfc), NAMED(lgamma), NAMED(tgamma), NAMED(sqrt), NAMED(logb), NAMED(round),
};
static const struct { const char *name; long double (*of)(long double, long double); } of_two[] = {
    NAMED(pow), NAMED(atan2), NAMED(hypot), NAMED(fmod), NAMED(remainder), NAMED(nextafter),
};
static const long double values[] = {
    0, 1, 3, INFINITY, 0.3L, 1e4000L, 1 + 0x1p-63L, 1e-4000L, // the first 8 are also paired
    2, 41, 100.5L, 1000, 1e400L, 1e-4945L, 1 - 0x1p-64L,
};

static long double nth(int n) { return n % 2 ? -values[n / 2] : values[n / 2]; }

int main(void) {
    for (int f = 0; f < COUNT(of_one); f++) {
        printf("%s", of_one[f].name);
        for (int i = 0; i < 2 * COUNT(values); i++)
            printf(" %.21Lg", of_one[f].of(nth(i)));
        puts("");
    }
    for (int f = 0; f < COUNT(of_two); f++) {
        for (int i = 0; i < 16; i++) {
            printf("%s", of_two[f].name);
            for (int j = 0; j < 16; j++)
                printf(" %.21Lg", of_two[f].of(nth(i), nth(j)));
            puts("");
        }
    }
}
