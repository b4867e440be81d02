/* Wrong on purpose: it writes to a block that it has freed. */
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    int *old = malloc(sizeof *old);
    *old = 1;
    free(old);
    int *fresh = malloc(sizeof *fresh);
    *fresh = 2;
    *old = 3;
    printf("fresh holds %d\n", *fresh);
    free(fresh);
    return 0;
}
