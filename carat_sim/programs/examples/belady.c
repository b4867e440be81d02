/* Belady's anomaly: under FIFO this takes more faults in 192K of memory than in 160K. */
#include <stdio.h>

/* The textbook's reference string, where each of its five "pages" is a group of eight real ones. */
enum { PAGE = 4096, GROUP = 8, GROUPS = 5 };
static _Alignas(PAGE) volatile char pages[GROUPS][GROUP][PAGE];

int main(void) {
    int sum = 0;
    /* A digit at a time, from the right: a table would need a page of its own. */
    for (long order = 0x543215214321; order; order >>= 4) {
        for (int page = 0; page < GROUP; page++)
            sum += ++pages[order % 16 - 1][page][0];
    }
    printf("%d\n", sum);
    return 0;
}
