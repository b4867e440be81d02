// expect: uninitialised at line 12
#include <stdio.h>

int main(void) {
#ifdef FIXED
    int counts[26] = {0};
#else
    int counts[26];
#endif
    for (const char *at = "abc"; *at; at++)
        counts[*at - 'a']++;
    if (counts[1] == 1)
        puts("one b");
}
