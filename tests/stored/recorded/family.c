/* Children inherit a list and unwritten output, and answer through a pipe and a signal. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

struct node {
    struct node *next;
    int value;
};

double mean;
static volatile sig_atomic_t heard;

static void hear(int number) { heard += number == SIGUSR1; }

int main(void) {
    struct node *head = NULL;
    int ends[2];
    for (int i = 0; i < 6; i++) {
        struct node *node = malloc(sizeof *node);
        *node = (struct node){head, rand() % 100}; // WHEN i == 4
        head = node;
    }
    signal(SIGUSR1, hear);
    pipe(ends); // BREAK
    for (int child = 1; child <= 3; child++) {
        printf("child %d: ", child);
        pid_t pid = fork();
        int sum = 0;
        if (pid == 0) {
            for (struct node *node = head; node; node = node->next)
                sum += node->value *= child;
            printf("I am %d, and drew %d\n", getpid(), rand() % 100);
            write(ends[1], &sum, sizeof sum);
            kill(getppid(), SIGUSR1);
            exit(child);
        }
        int status;
        waitpid(pid, &status, 0);
        read(ends[0], &sum, sizeof sum);
        mean += sum / 3.0;
        printf("sum %d, status %d, heard %d\n", sum, WEXITSTATUS(status), heard); // SAVE
    }
    printf("%d\n", head->value);
    return 0;
}
