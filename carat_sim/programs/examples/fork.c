/* fork: under paging the child has its parent's addresses, and under carat a patched copy. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

struct node {
    int value;
    struct node *next;
};

static struct node *head;

static void show(const char *who) {
    printf("the %s has", who);
    for (struct node *each = head; each; each = each->next)
        printf(" %d", each->value);
    printf("\n");
    fflush(stdout);
}

int main(void) {
    for (int value = 3; value > 0; value--) {
        struct node *made = malloc(sizeof *made);
        *made = (struct node){value, head};
        head = made;
    }
    if (fork() == 0) {
        for (struct node *each = head; each; each = each->next)
            each->value *= 10;
        show("child");
        return 0;
    }
    wait(NULL);
    show("parent");
    return 0;
}
