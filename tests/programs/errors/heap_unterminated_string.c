// expect: out-of-bounds at line 13
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
    char *code = malloc(4);
#ifdef FIXED
    snprintf(code, 4, "%.3s", "ABCDEF");
#else
    strncpy(code, "ABCDEF", 4);
#endif
    printf("%d\n", strlen(code) > 2);
    free(code);
}
