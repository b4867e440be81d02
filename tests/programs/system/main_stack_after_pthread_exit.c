// On Linux, main's locals stay readable after main calls pthread_exit; textbooks rely on it, POSIX
// does not promise it.
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void *report(void *argument) {
    const char **names = argument;
    usleep(20000);
    for (int i = 0; i < 3; i++)
        printf("%d is %s\n", i, names[i]);
    return NULL;
}

int main(void) {
    const char *names[] = {"ready", "running", "blocked"};
    pthread_t reporter;
    pthread_create(&reporter, NULL, report, names);
    pthread_exit(NULL);
}
