/* system and popen. They use the guest's own `sh`, or else that of /bin. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "library.h"

enum { MOST_DESCRIPTORS = 1024, NOT_FOUND = 127 };

static _Noreturn void become(const char *command) {
    execlp("sh", "sh", "-c", command, NULL);
    execl("/bin/sh", "sh", "-c", command, NULL);
    _exit(NOT_FOUND);
}

static int status_of(pid_t child) {
    int status;
    while (waitpid(child, &status, 0) < 0) {
        if (errno != EINTR)
            return -1;
    }
    return status;
}

LIBC int system(const char *command) {
    if (!command)
        return 1;
    pid_t child = fork();
    if (!child)
        become(command);
    return child < 0 ? -1 : status_of(child);
}

static pid_t children[MOST_DESCRIPTORS];

LIBC FILE *popen(const char *command, const char *mode) {
    int ends[2];
    int theirs = *mode == 'r'; /* the child's end, which becomes its descriptor of that number */
    if (pipe2(ends, O_CLOEXEC))
        return NULL;
    pid_t child = fork();
    if (!child) {
        dup2(ends[theirs], theirs);
        become(command);
    }
    close(ends[theirs]);
    if (child < 0) {
        close(ends[!theirs]);
        return NULL;
    }
    children[ends[!theirs]] = child;
    return fdopen(ends[!theirs], mode);
}

LIBC int pclose(FILE *file) {
    pid_t child = children[fileno(file)];
    fclose(file);
    return status_of(child);
}
