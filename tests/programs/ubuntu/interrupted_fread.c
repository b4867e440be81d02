// An fread that a signal cuts short returns what it had.
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void wake(int number) {}

int main(void) {
    int ends[2];
    char bytes[10];
    pipe(ends);
    write(ends[1], "abc", 3);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = wake}, NULL);
    ualarm(20000, 0);
    FILE *file = fdopen(ends[0], "r");
    size_t count = fread(bytes, 1, sizeof bytes, file);
    printf("%.*s %d %d\n", (int)count, bytes, errno == EINTR, ferror(file));
}
