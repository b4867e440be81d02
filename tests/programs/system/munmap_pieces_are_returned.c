// Memory that is unmapped in two halves is given back, so mapping it again and again never runs
// out.
#include <stdio.h>
#include <sys/mman.h>

enum { HALF = 8 << 20, ROUNDS = 64 };

int main(void) {
    int round;
    for (round = 0; round < ROUNDS; round++) {
        char *p = mmap(NULL, 2 * HALF, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (p == MAP_FAILED)
            break;
        p[0] = p[HALF] = 1;
        if (munmap(p, HALF) != 0 || munmap(p + HALF, HALF) != 0)
            break;
    }
    printf("%d of %d rounds\n", round, ROUNDS);
    return 0;
}
