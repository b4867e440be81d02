/* Conjugate gradients on a sparse symmetric matrix. The size is the number of rows. */
#include "common.h"

enum { PER_ROW = 4 };

static double dot(int n, const double *a, const double *b) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += a[i] * b[i];
    return sum;
}

int main(int argc, char **argv) {
    int n = SIZE(100), *column = malloc(n * PER_ROW * sizeof *column);
    double *x = calloc(n, sizeof *x), *r = malloc(n * sizeof *r), *p = malloc(n * sizeof *p), *q = malloc(n * sizeof *q);
    for (int i = 0; i < n * PER_ROW; i++) column[i] = next() % n;
    for (int i = 0; i < n; i++) r[i] = p[i] = uniform();
    for (int step = 0; step < 8; step++) {
        for (int i = 0; i < n; i++) q[i] = 20 * p[i];
        for (int i = 0; i < n * PER_ROW; i++) q[i / PER_ROW] -= p[column[i]], q[column[i]] -= p[i / PER_ROW];
        double before = dot(n, r, r), alpha = before / dot(n, p, q);
        for (int i = 0; i < n; i++) x[i] += alpha * p[i], r[i] -= alpha * q[i];
        double beta = dot(n, r, r) / before;
        for (int i = 0; i < n; i++) p[i] = r[i] + beta * p[i];
    }
    printf("%.9g\n", dot(n, x, x));
    return 0;
}
