// expect: use-after-free at line 15
#include <stdlib.h>

struct text {
    char *bytes;
};

int main(void) {
    struct text original = {calloc(32, 1)};
    struct text copy = original;
#ifdef FIXED
    copy.bytes = calloc(32, 1);
#endif
    free(original.bytes);
    copy.bytes[20] = 'x';
#ifdef FIXED
    free(copy.bytes);
#endif
}
