// A NaN has the same sign before and after its function is compiled.
#include <stdio.h>
__attribute__((noinline)) double divide(double a, double b) { return a / b; }
int main(void) {
    volatile double zero = 0;
    printf("%f ", divide(zero, zero));
    for (int i = 0; i < 5000; i++) divide(i + zero, 1 + zero);
    printf("%f\n", divide(zero, zero));
}
