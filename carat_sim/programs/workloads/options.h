/* A European option, and its Black-Scholes price. */
#pragma once
#include <math.h>

#include "common.h"

#define RATE 0.03

struct option {
    double spot, strike, volatility, years, price;
};

static inline void invent(struct option *option) {
    option->spot = 50 + 50 * uniform();
    option->strike = 50 + 50 * uniform();
    option->volatility = 0.1 + uniform() / 2;
    option->years = 0.2 + uniform();
}

static inline double normal(double x) {
    return erfc(-x / sqrt(2)) / 2;
}

static inline double price(struct option *option) {
    double spread = option->volatility * sqrt(option->years);
    double d = (log(option->spot / option->strike) + RATE * option->years) / spread + spread / 2;
    double strike_today = option->strike * exp(-RATE * option->years);
    option->price = option->spot * normal(d) - strike_today * normal(d - spread);
    return option->price;
}
