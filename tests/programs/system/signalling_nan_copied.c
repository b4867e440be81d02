// A signalling NaN that is only passed, returned and stored keeps its bits.
#include <stdio.h>
#include <string.h>

__attribute__((noinline)) static float same_float(float x, int which) {
    return which ? x : 0;
}

__attribute__((noinline)) static double same_double(double x, int which) {
    return which ? x : 0;
}

int main(void) {
    static volatile int yes = 1;
    unsigned narrow = 0x7FA00001;
    unsigned long wide = 0x7FF4000000000001;
    float f;
    double d;
    memcpy(&f, &narrow, sizeof f);
    memcpy(&d, &wide, sizeof d);
    volatile float kept = same_float(f, yes);
    volatile float constant = __builtin_nansf("0x200003");
    f = kept;
    d = same_double(d, yes);
    memcpy(&narrow, &f, sizeof f);
    memcpy(&wide, &d, sizeof d);
    printf("%x %lx", narrow, wide);
    f = constant;
    memcpy(&narrow, &f, sizeof f);
    printf(" %x\n", narrow);
    return 0;
}
