/* <math.h> where its answers are exact, and at its edges. */
#include <complex.h>
#include <math.h>
#include <stdio.h>

int main(void) {
    volatile double values[] = {2.5, -3.5, -0.25, 0.0, 1e300, INFINITY};
    for (int i = 0; i < 6; i++) {
        double x = values[i], whole, part = modf(x, &whole);
        int exponent = 0;
        printf("%g %g %g %g %g %g %g ", floor(x), ceil(x), round(x), rint(x), trunc(x), part, whole);
        printf("%g %g %.17g ", frexp(x, &exponent), ldexp(x, 900), nextafter(x, -1));
        printf("%.10g %.10g %g %g ", exp(x), log(fabs(x)), pow(x, -3), fdim(x, 1));
        printf("%d %d %d %.9g\n", isnan(sqrt(x)), fpclassify(x) == FP_NORMAL, !!signbit(x), sqrtf(fabsf((float)x)));
    }
    volatile double x = 7.5, y = -2;
    volatile long double wide = 2;
    printf("%g %g %ld %ld %d %g\n", fmod(x, y), remainder(x, y), lround(x), lrint(x), ilogb(x), hypot(x, y));
    printf("%.17g %.10f %.10f %.10f\n", fma(x, 0.1, -0.75), sin(x), atan2(x, y), tgamma(x));
    printf("%.20Lf %.1Lf %.20Lf\n", sqrtl(wide), floorl(wide * 1e18L + 0.5L), fmodl(wide, 0.3L));
    double complex z = (x + y * I) * (y + x * I) / (1 + y * I);
    printf("%.6f %.6f\n", creal(z), cimag(z));
}
