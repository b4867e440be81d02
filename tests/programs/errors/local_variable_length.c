// expect: out-of-bounds at line 13
#include <stdio.h>
#include <string.h>

static int last_prime(int limit) {
#ifdef FIXED
    char is_composite[limit + 1];
#else
    char is_composite[limit];
#endif
    memset(is_composite, 0, sizeof is_composite);
    for (int i = 4; i <= limit; i += 2)
        is_composite[i] = 1;
    return is_composite[limit - 1] ? 0 : limit - 1;
}

int main(void) {
    printf("%d\n", last_prime(12));
}
