// Zombies, orphans, groups, stops, and children that fork in their turn.
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char *greeting;
static _Thread_local int *mine;

static void goodbye(void) {
    printf("%s exits\n", greeting);
}

static void in_child(void) {
    greeting[0] = 'c';
}

static int generations(int left, int **counter) {
    int here = ++**counter;
    if (!left)
        return here;
    pid_t child = fork();
    if (!child) {
        int *larger = realloc(*counter, 4000);
        _exit(larger ? generations(left - 1, &larger) : 0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return WEXITSTATUS(status) + (**counter - here);
}

static void report(pid_t child, int options) {
    int status = 0;
    int is_it = waitpid(child, &status, options) == child;
    printf("%d: exited %d, killed %d, stopped %d, continued %d\n", is_it,
           WIFEXITED(status) ? WEXITSTATUS(status) : -1, WIFSIGNALED(status) ? WTERMSIG(status) : 0,
           WIFSTOPPED(status) ? WSTOPSIG(status) : 0, WIFCONTINUED(status));
}

static void orphan(void) {
    int ends[2];
    char adopted = 0;
    pipe(ends);
    if (!fork()) {
        pid_t parent = getpid();
        if (fork())
            _exit(0);
        while (getppid() == parent)
            usleep(100);
        _exit((int)write(ends[1], "y", 1));
    }
    wait(NULL);
    read(ends[0], &adopted, 1);
    int result = wait(NULL);
    printf("adopted %c, then %d with ECHILD %d\n", adopted, result, errno == ECHILD);
}

int main(void) {
    setvbuf(stdout, NULL, _IONBF, 0);
    greeting = strdup("p");
    mine = calloc(1, sizeof *mine);
    atexit(goodbye);
    pthread_atfork(NULL, NULL, in_child);
    printf("%d generations\n", generations(3, &mine));

    pid_t child = fork();
    if (!child) {
        free(mine);
        exit(7);
    }
    report(child, 0);
    printf("still %d\n", *mine);

    child = fork();
    if (!child)
        _exit(pause());
    setpgid(child, child);
    printf("running: %d\n", waitpid(child, NULL, WNOHANG));
    kill(child, SIGSTOP);
    report(child, WUNTRACED);
    kill(child, SIGCONT);
    report(child, WCONTINUED);
    kill(-child, SIGTERM);
    usleep(1000);
    printf("a zombie can be signalled: %d\n", kill(child, 0));
    report(child, 0);
    printf("and then not: %d\n", kill(child, 0));
    orphan();
    return 0;
}
