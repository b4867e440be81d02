// expect: leak at line 5
#include <stdlib.h>

int main(void) {
    char *line = malloc(40);
#ifdef FIXED
    free(line);
#endif
    line = malloc(80);
    free(line);
}
