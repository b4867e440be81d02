// Whole pages that are given back with a negative sbrk read as zeros when the break grows again.
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
int main(void) {
    sbrk(4096 - (uintptr_t)sbrk(0) % 4096);
    memset(sbrk(3 * 4096), 'x', 3 * 4096);
    sbrk(-3 * 4096);
    char *again = sbrk(3 * 4096);
    int stale = 0;
    for (int i = 0; i < 3 * 4096; i++)
        stale += again[i] != 0;
    printf("stale bytes: %d\n", stale);
    return 0;
}
