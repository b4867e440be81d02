/* Three blocks on the heap, which only a local variable leads to. */
#include <stdio.h>
#include <stdlib.h>

struct node {
    int value;
    struct node *next;
};

static struct node *push(struct node *rest, int value) {
    struct node *node = malloc(sizeof *node);
    node->value = value;
    node->next = rest;
    return node;
}

int main(void) {
    struct node *list = push(push(push(NULL, 30), 20), 10);
    printf("the second is %d\n", list->next->value);
    while (list) {
        struct node *rest = list->next;
        free(list);
        list = rest;
    }
    return 0;
}
