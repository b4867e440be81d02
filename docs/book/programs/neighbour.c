/* Wrong on purpose: a name that is too long runs into the next block. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
    char *name = malloc(8);
    int *balance = malloc(sizeof *balance);
    *balance = 100;
    strcpy(name, "Bartholomew the 3rd");
    printf("the balance is %d\n", *balance);
    free(name);
    free(balance);
    return 0;
}
