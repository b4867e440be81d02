/* An array of three pages, on a machine whose pages have 64 bytes. */
#include <stdio.h>

static _Alignas(64) char letters[3 * 64];

int main(void) {
    letters[70] = 'x';
    letters[130] = 'y';
    printf("letters[70] is at %p\n", (void *)&letters[70]);
    return 0;
}
