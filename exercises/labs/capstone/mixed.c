/* Small blocks that come and go, and one large array that is swept. */
#include <stdlib.h>

struct node { struct node *next; int values[6]; };

int main(void) {
    int *array = calloc(4096, sizeof *array);
    struct node *list = NULL;
    for (int round = 0; round < 4; round++) {
        for (int i = 0; i < 24; i++) {
            struct node *node = calloc(1, sizeof *node);
            node->next = list;
            list = node;
        }
        for (struct node *node = list; node; node = node->next)
            for (int i = 0; i < 6; i++) node->values[i] += array[rand() % 4096];
        for (int i = 0; i < 4096; i += 4) array[i]++;
        for (int i = 0; i < 10; i++) {
            struct node *next = list->next;
            free(list);
            list = next;
        }
    }
}
