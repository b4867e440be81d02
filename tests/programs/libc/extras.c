/* Paths, byte order, complex functions, allocating scanf, and a handler for abort. */
#include <arpa/inet.h>
#include <complex.h>
#include <libgen.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void aborting(int number) { printf("caught %d\n", number), exit(0); }

int main(void) {
    const char *paths[] = {"/usr/lib/", "name", "/", "/top", "a//b", ""};
    for (int i = 0; i < 6; i++) printf("[%s|%s]", dirname(strdup(paths[i])), basename(strdup(paths[i])));
    volatile double three = 3;
    double complex z = three - 4 * I, root = csqrt(z), power = cpow(z, 2);
    printf("\n%x %x %.0Lf\n", htonl(0x01020304), ntohs(0x0102), powl(three, 40));
    printf("%.6f %.6f %.6f %.6f %.6f\n", cabs(z), carg(z), creal(root), cimag(root), cimag(power));
    char *word;
    if (sscanf("abc def", "%ms", &word) == 1) puts(word);
    struct sigaction action = {.sa_handler = aborting};
    sigemptyset(&action.sa_mask);
    sigaction(SIGABRT, &action, NULL);
    abort();
}
