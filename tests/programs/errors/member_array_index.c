// expect: out-of-bounds at line 17
#include <stdio.h>
#include <stdlib.h>

struct queue {
    int items[4];
    int length;
};

int main(void) {
    struct queue *queue = calloc(1, sizeof *queue);
#ifdef FIXED
    for (int i = 0; i < 4; i++)
        queue->items[i] = 9;
#else
    for (int i = 0; i <= 4; i++)
        queue->items[i] = 9;
#endif
    printf("%d\n", queue->length);
    free(queue);
}
