/* Numbers to text and back, and the random sequences. */
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void say(const char *format, ...) {
    char line[200];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    puts(line);
}

int main(void) {
    const char *integers[] = {" -42z", "0x1fg", "017", "+", "9223372036854775807", "-1"};
    const char *reals[] = {"1.5e3x", "0x1.8p1", ".5", "-inf", "1e", "1e999", "0.1", "4.9e-324", "x"};
    char *end;
    for (int i = 0; i < 6; i++) {
        long value = strtol(integers[i], &end, 0);
        printf("%ld [%s] %lu %d\n", value, end, strtoul(integers[i], NULL, 16), atoi(integers[i]));
    }
    for (int i = 0; i < 9; i++) {
        double value = strtod(reals[i], &end);
        printf("%.17g [%s] %.9g %.21Lg\n", value, end, strtof(reals[i], NULL), strtold(reals[i], NULL));
    }
    errno = 0, strtod("1e999", NULL);
    printf("%d\n", errno == ERANGE);
    volatile double values[] = {0, -0.5, 2.5, 1234567.891, 1e-5, 1e21, DBL_MAX, INFINITY};
    for (int i = 0; i < 8; i++) {
        double v = values[i];
        say("[%e] [%g] [%#g] [%+010.2G] [%-8.0e] [%a] [%.1A]", v, v, v, v, v, v, v);
        say("%d [%Le] [%Lg] [%#.3Lg] %s", i, (long double)v, (long double)v, (long double)v, "end");
    }
    printf("%2$s %1$d %2$s|%3$5.1f\n", 7, "x", 2.25);
    int count, matched;
    char word[8], set[8];
    unsigned char small;
    matched = sscanf("id=0x1f abc]9 300 1e2", "id=%i %[]a-c]%*d %hhu %3s", &count, set, &small, word);
    printf("%d %d %s %d %s %d\n", matched, count, set, small, word, sscanf("  ", "%d", &count));
    unsigned seed = 5;
    printf("%d %ld %ld ", rand(), random(), lrand48());
    srand(7), srandom(7), srand48(7);
    for (int i = 0; i < 40; i++) rand(), random();
    printf("%d %ld %.15f ", rand(), random(), drand48());
    printf("%ld %d\n", mrand48(), rand_r(&seed));
    printf("%d %ld\n", div(-7, 2).quot, ldiv(-7, 2).rem);
}
