/* Prints the address of one thing of each kind. */
#include <stdio.h>
#include <stdlib.h>

int counter = 7;

static void callee(void) {
    int inner = 2;
    printf("a local of callee  %p\n", (void *)&inner);
}

int main(void) {
    const char *greeting = "hello";
    int *block = malloc(4 * sizeof *block);
    int outer = 1;
    printf("a global           %p\n", (void *)&counter);
    printf("a string constant  %p\n", (void *)greeting);
    printf("a heap block       %p\n", (void *)block);
    printf("its next element   %p\n", (void *)(block + 1));
    printf("a local of main    %p\n", (void *)&outer);
    callee();
    free(block);
    return 0;
}
