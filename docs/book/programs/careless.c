/* Wrong on purpose, twice: one element is never written, and one block is never freed. */
#include <stdio.h>
#include <stdlib.h>

static int count_passes(void) {
    int *marks = malloc(3 * sizeof *marks);
    marks[0] = 70;
    marks[1] = 40;
    int passes = 0;
    for (int i = 0; i < 3; i++)
        if (marks[i] >= 50)
            passes++;
    return passes;
}

int main(void) {
    printf("%d passed\n", count_passes());
    return 0;
}
