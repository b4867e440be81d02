/* As many live allocations as the argument says, linked, and one walk over them. */
#include <stdio.h>
#include <stdlib.h>

struct node {
    struct node *next;
    long value;
};

static struct node *head;

int main(int argc, char **argv) {
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1000;
    for (long i = 0; i < count; i++) {
        struct node *node = malloc(sizeof *node);
        if (!node)
            return 1;
        *node = (struct node){head, i};
        head = node;
    }
    long sum = 0;
    for (const struct node *node = head; node; node = node->next)
        sum += node->value;
    printf("%ld\n", sum);
}
