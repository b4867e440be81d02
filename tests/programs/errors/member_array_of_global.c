// expect: out-of-bounds at line 16
#include <stdio.h>

struct {
    int level;
    long frames[3];
    long faults;
} table;

int main(void) {
#ifdef FIXED
    int last = 2;
#else
    int last = 3;
#endif
    table.frames[last] = 5;
    printf("%ld\n", table.faults);
}
