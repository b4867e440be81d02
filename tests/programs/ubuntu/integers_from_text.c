// strtol and its relatives at their limits, and posix_memalign.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    const char *texts[] = {"",
                           " -0x",
                           "0x1g",
                           "+077",
                           "-9223372036854775808",
                           "-9223372036854775809",
                           "9223372036854775808",
                           "18446744073709551616",
                           "-1",
                           "zz",
                           "  12a",
                           "-",
                           "99999999999"};
    int bases[] = {0, 2, 10, 16, 36};
    for (int i = 0; i < 13; i++)
        for (int j = 0; j < 5; j++) {
            char *end;
            errno = 0;
            long v = strtol(texts[i], &end, bases[j]);
            printf("%ld %ld %d ", v, end - texts[i], errno);
            errno = 0;
            unsigned long u = strtoul(texts[i], &end, bases[j]);
            printf("%lu %d ", u, errno);
            printf("%d\n", atoi(texts[i]));
        }
    void *p;
    int r = posix_memalign(&p, 64, 100);
    printf("%d %d ", r, (int)((long)p % 64));
    printf("%d ", posix_memalign(&p, 3, 1));
    printf("%d\n", posix_memalign(&p, 64, 1L << 50));
    free(p);
}
