// expect: uninitialised at line 10
#include <stdlib.h>
#include <string.h>

int main(void) {
    char *line = malloc(64);
#ifdef FIXED
    line[0] = '\0';
#endif
    strcat(line, "word");
    free(line);
}
