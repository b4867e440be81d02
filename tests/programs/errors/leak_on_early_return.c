// expect: leak at line 6
#include <stdlib.h>
#include <string.h>

static int parse(const char *text) {
    char *copy = strdup(text);
#ifndef FIXED
    if (copy[0] == '#')
        return 0;
#endif
    int length = copy[0] == '#' ? 0 : (int)strlen(copy);
    free(copy);
    return length;
}

int main(void) {
    return parse("one") + parse("# two") != 3;
}
