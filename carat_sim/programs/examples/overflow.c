/* One element too many, which only --set carat.regions=allocation stops. */
#include <stdio.h>
#include <stdlib.h>

static void fill(volatile int *squares, int count) {
    for (int i = 0; i <= count; i++)
        squares[i] = i * i;
}

int main(void) {
    int *squares = malloc(10 * sizeof *squares);
    fill(squares, 10);
    printf("nobody noticed: %d\n", squares[9]);
    free(squares);
    return 0;
}
