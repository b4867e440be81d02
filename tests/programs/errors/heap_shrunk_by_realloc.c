// expect: out-of-bounds at line 10
#include <stdlib.h>

int main(void) {
    int *stack = calloc(8, sizeof *stack);
    stack = realloc(stack, 4 * sizeof *stack);
#ifdef FIXED
    stack[3] = 1;
#else
    stack[4] = 1;
#endif
    free(stack);
}
