// expect: out-of-bounds at line 17
#include <stdio.h>
#include <string.h>

struct page {
    char bits[8];
    long number;
};

int main(void) {
    struct page page = {.number = 7};
#ifdef FIXED
    unsigned long size = sizeof page.bits;
#else
    unsigned long size = sizeof page;
#endif
    memset(page.bits, 0, size);
    printf("%ld\n", page.number);
}
