/* Wrong on purpose: an index jumps clean over the end of one block, into the middle of another. */
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    int *mine = calloc(4, sizeof *mine);
    int *theirs = calloc(4, sizeof *theirs);
    int index = 9;
    mine[index] = 666;
    printf("theirs[1] is %d\n", theirs[1]);
    free(mine);
    free(theirs);
    return 0;
}
