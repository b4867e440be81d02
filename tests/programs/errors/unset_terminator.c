// expect: uninitialised at line 12
#include <stdio.h>

int main(void) {
    char word[16];
    word[15] = '\0';
    for (int i = 0; i < 3; i++)
        word[i] = "cat"[i];
#ifdef FIXED
    word[3] = '\0';
#endif
    printf("%s\n", word);
}
