// setjmp and longjmp.
#include <setjmp.h>
#include <stdio.h>

static jmp_buf way_back;

__attribute__((noinline)) static void fail(int code) {
    longjmp(way_back, code);
}

int main(void) {
    static int caught;
    while (caught < 10000000) {
        if (setjmp(way_back))
            caught++;
        else
            fail(1);
    }
    printf("%d\n", caught);
}
