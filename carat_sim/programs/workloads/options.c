/* Black-Scholes prices of European options. The size is how many. */
#include <math.h>

#include "common.h"

struct option { double spot, strike, volatility, years, price; };

static double normal(double x) { return erfc(-x / sqrt(2)) / 2; }

int main(int argc, char **argv) {
    int count = SIZE(300);
    struct option *options = malloc(count * sizeof *options);
    for (struct option *o = options; o < options + count; o++) {
        o->spot = 50 + 50 * uniform(), o->strike = 50 + 50 * uniform();
        o->volatility = 0.1 + uniform() / 2, o->years = 0.2 + uniform();
    }
    double rate = 0.03, total = 0;
    for (struct option *o = options; o < options + count; o++) {
        double spread = o->volatility * sqrt(o->years);
        double d = (log(o->spot / o->strike) + rate * o->years) / spread + spread / 2;
        total += o->price = o->spot * normal(d) - o->strike * exp(-rate * o->years) * normal(d - spread);
    }
    printf("%.6g\n", total);
    return 0;
}
