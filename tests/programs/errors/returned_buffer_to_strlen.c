// expect: use-after-return at line 18
#include <stdio.h>
#include <string.h>

static void name_of(int number, char **name) {
#ifdef FIXED
    static char text[16];
#else
    char text[16];
#endif
    snprintf(text, sizeof text, "page%d", number);
    *name = text;
}

int main(void) {
    char *name;
    name_of(3, &name);
    return strlen(name) == 12345;
}
