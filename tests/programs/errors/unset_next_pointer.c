// expect: uninitialised at line 16
#include <stdio.h>
#include <stdlib.h>

struct node {
    int value;
    struct node *next;
};

int main(void) {
    struct node *node = malloc(sizeof *node);
    node->value = 1;
#ifdef FIXED
    node->next = NULL;
#endif
    if (node->next)
        puts("more");
    free(node);
}
