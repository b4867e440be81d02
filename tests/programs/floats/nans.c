// The bits of the NaNs that x86-64 and glibc give. Built with -O0, so no operands are swapped.
#include <math.h>
#include <stdio.h>
#include <string.h>

#define SHOW(value) show(&(__typeof__(value)){value}, sizeof(value) > 8 ? 10 : sizeof(value))

static void show(const void *value, int size) {
    unsigned long long words[2] = {0};
    memcpy(words, value, size);
    printf(" %.0llx%llx", words[1], words[0]);
}

#define TRY(type, s)                                                                       \
    static void try##s(void) {                                                             \
        type values[] = {nan##s("0x123"), -nan##s("077"), __builtin_nans##s("5"), 0, INFINITY}; \
        for (int i = 0; i < 5; i++) {                                                      \
            type x = values[i], two = 2;                                                   \
            for (int j = 0; j < 5; j++) {                                                  \
                type y = values[j];                                                        \
                SHOW(x - y), SHOW(x / y);                                                  \
                if (i >= 3 || j >= 3 || sizeof x > 8)                                      \
                    SHOW(x + y), SHOW(x * y);                                              \
                puts("");                                                                  \
            }                                                                              \
            SHOW(-x), SHOW(fabs##s(x)), SHOW(copysign##s(x, -two)), SHOW(sqrt##s(-x));     \
            SHOW((float)x), SHOW((double)x), SHOW((long double)x), SHOW(fmod##s(x, two));  \
            SHOW(sin##s(x)), SHOW(exp##s(x)), SHOW(log##s(-x)), SHOW(floor##s(x));         \
            puts("");                                                                      \
        }                                                                                  \
        type two = 2;                                                                      \
        SHOW(asin##s(two)), SHOW(acos##s(two)), SHOW(acosh##s(-two)), SHOW(atanh##s(two)); \
        SHOW(log##s(-two)), SHOW(log2##s(-two)), SHOW(log10##s(-two)), SHOW(log1p##s(-two)); \
        SHOW(tgamma##s(-two)), SHOW(pow##s(-two, 1 / two)), SHOW(sqrt##s(-two));           \
        SHOW(fmod##s(two, two - 2)), SHOW(remainder##s(two, two - 2));                     \
        puts("");                                                                          \
    }
TRY(float, f)
TRY(double, )
TRY(long double, l)

int main(void) { tryf(), try(), tryl(); }
