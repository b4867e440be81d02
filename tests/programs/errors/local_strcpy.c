// expect: out-of-bounds at line 11
#include <stdio.h>
#include <string.h>

static void greet(const char *who) {
#ifdef FIXED
    char name[16];
#else
    char name[6];
#endif
    strcpy(name, who);
    printf("%c\n", name[0]);
}

int main(void) {
    greet("Grace H");
}
