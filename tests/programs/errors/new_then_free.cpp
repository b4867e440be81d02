// expect: mismatched-free at line 9
#include <stdlib.h>

int main() {
    long *frame = new long;
#ifdef FIXED
    delete frame;
#else
    free(frame);
#endif
}
