// expect: out-of-bounds at line 11
#include <stdio.h>

int main(void) {
    int year = 2027;
#ifdef FIXED
    char text[5];
#else
    char text[4];
#endif
    sprintf(text, "%d", year);
    printf("%c\n", text[0]);
}
