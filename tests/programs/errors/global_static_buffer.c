// expect: out-of-bounds at line 7
#include <stdio.h>
#include <string.h>

static const char *repeated(char letter, int times) {
    static char text[8];
    memset(text, letter, times);
    return text;
}

int main(void) {
#ifdef FIXED
    printf("%c\n", *repeated('a', 7));
#else
    printf("%c\n", *repeated('a', 9));
#endif
}
