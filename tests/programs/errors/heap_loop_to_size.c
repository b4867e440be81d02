// expect: out-of-bounds at line 12
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    int *squares = malloc(10 * sizeof *squares);
#ifdef FIXED
    for (int i = 0; i < 10; i++)
        squares[i] = i * i;
#else
    for (int i = 0; i <= 10; i++)
        squares[i] = i * i;
#endif
    printf("%d\n", squares[9]);
    free(squares);
}
