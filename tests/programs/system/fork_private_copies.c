// fork gives each child its own copy of a heap list, and waitpid collects its status.
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

struct node {
    int value;
    struct node *next;
};

static int total(const struct node *n) {
    return n ? n->value + total(n->next) : 0;
}

int main(void) {
    struct node *head = NULL;
    for (int i = 1; i <= 5; i++) {
        struct node *n = malloc(sizeof *n);
        *n = (struct node){i, head};
        head = n;
    }
    for (int factor = 2; factor <= 4; factor++) {
        fflush(stdout);
        pid_t child = fork();
        if (child == 0) {
            for (struct node *n = head; n; n = n->next)
                n->value *= factor;
            printf("child sees %d\n", total(head));
            exit(factor);
        }
        int status = 0;
        waitpid(child, &status, 0);
        printf("status %d, parent sees %d\n", WEXITSTATUS(status), total(head));
    }
    return 0;
}
