/* A radix-2 Fourier transform. The size is rounded up to a power of two. */
#include <math.h>

#include "common.h"

int main(int argc, char **argv) {
    int n = 2;
    while (n < SIZE(256)) n *= 2;
    double *re = malloc(n * sizeof *re), *im = calloc(n, sizeof *im), power = 0;
    for (int i = 0; i < n; i++) re[i] = uniform();
    for (int half = n / 2; half; half /= 2) {
        double c = cos(M_PI / half), s = -sin(M_PI / half);
        for (int start = 0; start < n; start += 2 * half) {
            double wr = 1, wi = 0;
            for (int a = start, b = start + half; a < start + half; a++, b++) {
                double dr = re[a] - re[b], di = im[a] - im[b], turned = wr * c - wi * s;
                re[a] += re[b], im[a] += im[b];
                re[b] = dr * wr - di * wi, im[b] = dr * wi + di * wr;
                wi = wr * s + wi * c, wr = turned;
            }
        }
    }
    for (int i = 0; i < n; i++) power += (re[i] * re[i] + im[i] * im[i]) * (i % 3);
    printf("%.6g\n", power / n);
    return 0;
}
