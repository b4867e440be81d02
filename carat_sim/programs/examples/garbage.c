/* It never calls free. Two nodes are cut out of a list, and the collector finds them. */
#include <carat_sim.h>
#include <stdio.h>
#include <stdlib.h>

struct node {
    int value;
    struct node *next;
};

static struct node *head;

static void push(int value) {
    struct node *node = malloc(sizeof *node);
    *node = (struct node){value, head};
    head = node;
}

static void show(void) {
    for (struct node *node = head; node; node = node->next)
        printf("%d at %p\n", node->value, (void *)node);
}

int main(void) {
    for (int value = 1; value <= 5; value++)
        push(value);
    head->next = head->next->next;
    head->next->next = head->next->next->next;
    show();
    printf("collected %zu blocks\n", sim_collect());
    show();
    return 0;
}
