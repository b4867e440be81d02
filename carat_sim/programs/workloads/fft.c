/* A radix-2 Fourier transform. The size is rounded up to a power of two. */
#include <math.h>

#include "common.h"

/* Combine each point with the one that is `half` further on. */
static void butterflies(double *re, double *im, int count, int half) {
    double turn_re = cos(M_PI / half);
    double turn_im = -sin(M_PI / half);
    for (int start = 0; start < count; start += 2 * half) {
        double twiddle_re = 1;
        double twiddle_im = 0;
        for (int a = start; a < start + half; a++) {
            int b = a + half;
            double difference_re = re[a] - re[b];
            double difference_im = im[a] - im[b];
            re[a] += re[b];
            im[a] += im[b];
            re[b] = difference_re * twiddle_re - difference_im * twiddle_im;
            im[b] = difference_re * twiddle_im + difference_im * twiddle_re;

            double turned = twiddle_re * turn_re - twiddle_im * turn_im;
            twiddle_im = twiddle_re * turn_im + twiddle_im * turn_re;
            twiddle_re = turned;
        }
    }
}

int main(int argc, char **argv) {
    int size = size_from(argc, argv, 256);
    int count = 2;
    while (count < size)
        count *= 2;
    double *re = allocate(count, sizeof *re);
    double *im = allocate(count, sizeof *im);
    for (int i = 0; i < count; i++)
        re[i] = uniform();

    sim_phase("kernel");
    for (int half = count / 2; half; half /= 2)
        butterflies(re, im, count, half);
    double power = 0;
    for (int i = 0; i < count; i++)
        power += (re[i] * re[i] + im[i] * im[i]) * (i % 3);
    printf("%.6g\n", power / count);
    return 0;
}
