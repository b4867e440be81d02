// The random sequences, strftime's flags, and the rest of what musl supplies.
#define _GNU_SOURCE
#include <complex.h>
#include <error.h>
#include <fnmatch.h>
#include <ftw.h>
#include <libgen.h>
#include <math.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

static int order(const void *a, const void *b) {
    return strcmp(a, b);
}

static void show(const void *node, VISIT visit, int depth) {
    if (visit == postorder || visit == leaf)
        printf("%s ", *(char *const *)node);
}

static int take_away(const char *path, const struct stat *status, int kind, struct FTW *place) {
    printf("%d ", place->level);
    return remove(path);
}

int main(void) {
    unsigned seed = 5;
    printf("%d ", rand());
    printf("%ld ", random());
    srand(0xF0000001);
    printf("%d %d\n", rand(), rand_r(&seed));

    char text[99];
    strftime(text, sizeof text, "%-d|%_m|%^a|%5Y|%e|%0e|%l%P|%-H|%Q",
             gmtime(&(time_t){4 * 86400 + 7200}));
    printf("%s %s\n", text, strerror(999));

    void *root = NULL;
    const char *words[] = {"page", "frame", "table", "frame"};
    for (int i = 0; i < 4; i++)
        tsearch(words[i], &root, order);
    twalk(root, show);
    hcreate(4);
    hsearch((ENTRY){"key", "value"}, ENTER);
    printf("%s %d\n", (char *)hsearch((ENTRY){"key"}, FIND)->data, fnmatch("*.[ch]", "a.h", 0));

    char folder[40] = "/tmp/habitsXXXXXX";
    mkdir(strcat(mkdtemp(folder), "/inner"), 0700);
    printf("%d\n", nftw(dirname(folder), take_away, 4, FTW_DEPTH));

    volatile double zero = 0;
    double complex quotient = (1 + I) / (zero + zero * I);
    printf("%f %.3f %f\n", creal(quotient), cimag(csqrt(zero - 4)), creal(csqrt(INFINITY + zero)));
    error(0, 0, "a warning");
}
