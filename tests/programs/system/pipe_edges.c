// A pipe's capacity, a large write, SIGPIPE, poll, and a FIFO.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char bytes[100000];

int main(void) {
    int ends[2];
    int status = 0;
    setvbuf(stdout, NULL, _IONBF, 0);
    pipe2(ends, O_NONBLOCK);
    long got = read(ends[0], bytes, 1);
    printf("empty: %ld %d\n", got, errno == EAGAIN);
    printf("holds %ld\n", (long)write(ends[1], bytes, sizeof bytes));
    struct pollfd both[] = {{ends[0], POLLIN, 0}, {ends[1], POLLOUT, 0}};
    printf("ready %d", poll(both, 2, 1));
    printf(": %d %d\n", both[0].revents, both[1].revents);
    close(ends[0]);
    close(ends[1]);

    pipe(ends);
    if (!fork()) {
        close(ends[0]);
        usleep(500);
        if (write(ends[1], bytes, sizeof bytes) == sizeof bytes)
            for (;;)
                write(ends[1], bytes, 30000);
        _exit(1);
    }
    close(ends[1]);
    fd_set set;
    FD_ZERO(&set);
    FD_SET(ends[0], &set);
    printf("selected %d\n", select(ends[0] + 1, &set, NULL, NULL, NULL));
    FILE *input = fdopen(ends[0], "r");
    printf("read %zu\n", fread(bytes, 1, sizeof bytes, input));
    fclose(input);
    wait(&status);
    printf("the writer died of %d\n", WTERMSIG(status));

    signal(SIGPIPE, SIG_IGN);
    pipe(ends);
    close(ends[0]);
    got = write(ends[1], "x", 1);
    printf("broken: %ld %d\n", got, errno == EPIPE);

    mkfifo("fifo", 0600);
    if (!fork())
        _exit(dprintf(open("fifo", O_WRONLY), "%d through a FIFO\n", 42));
    input = fopen("fifo", "r");
    while (input && fgets(bytes, 100, input))
        fputs(bytes, stdout);
    if (input)
        fclose(input);
    return wait(NULL) < 0 || unlink("fifo");
}
