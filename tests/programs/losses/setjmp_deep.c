// A setjmp in each of many frames. Its time must be linear in its argument.
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
long rj(long n) {
    jmp_buf j;
    if (setjmp(j))
        return 0;
    return n ? rj(n - 1) + 1 : 0;
}
int main(int c, char **v) { printf("%ld\n", rj(c > 1 ? atoi(v[1]) : 400)); }
