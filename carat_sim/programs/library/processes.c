/* The forms of fork, exec and wait that can be built on the kernel's own three. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "library.h"

enum { USER = 1000, MOST_FORK_HANDLERS = 32, MOST_ARGUMENTS = 256 };

pid_t __sim_fork(void);

static struct {
    void (*prepare)(void), (*parent)(void), (*child)(void);
} fork_handlers[MOST_FORK_HANDLERS];
static int fork_handler_count;

LIBC int pthread_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void)) {
    if (fork_handler_count == MOST_FORK_HANDLERS)
        return ENOMEM;
    fork_handlers[fork_handler_count].prepare = prepare;
    fork_handlers[fork_handler_count].parent = parent;
    fork_handlers[fork_handler_count++].child = child;
    return 0;
}

LIBC pid_t fork(void) {
    for (int i = fork_handler_count - 1; i >= 0; i--) {
        if (fork_handlers[i].prepare)
            fork_handlers[i].prepare();
    }
    pid_t pid = __sim_fork();
    for (int i = 0; i < fork_handler_count; i++) {
        void (*handler)(void) = pid ? fork_handlers[i].parent : fork_handlers[i].child;
        if (handler)
            handler();
    }
    return pid;
}

/* As POSIX allows, the child has its own memory. The parent waits until it has gone or execs. */
LIBC pid_t vfork(void) {
    int ends[2];
    char nothing;
    if (pipe2(ends, O_CLOEXEC))
        return -1;
    pid_t pid = __sim_fork();
    close(ends[pid != 0]);
    if (pid) {
        while (read(ends[0], &nothing, 1) < 0)
            continue;
        close(ends[0]);
    }
    return pid;
}

/* exec. */

LIBC int execv(const char *path, char *const argv[]) {
    return execve(path, argv, environ);
}

/* With no PATH, the guest's own programs come before those of /bin. */
LIBC int execvpe(const char *name, char *const argv[], char *const envp[]) {
    if (strchr(name, '/'))
        return execve(name, argv, envp);
    const char *folders = getenv("PATH");
    if (!folders)
        folders = ".:/work:/bin";
    char path[PATH_MAX];
    int error = ENOENT;
    do {
        int length = (int)strcspn(folders, ":");
        snprintf(path, sizeof path, "%.*s%s%s", length, folders, length ? "/" : "", name);
        execve(path, argv, envp);
        if (errno == EACCES)
            error = EACCES;
        else if (errno != ENOENT && errno != ENOTDIR)
            return -1;
        folders += length;
    } while (*folders++);
    errno = error;
    return -1;
}

LIBC int execvp(const char *name, char *const argv[]) {
    return execvpe(name, argv, environ);
}

typedef int (*executor)(const char *, char *const[], char *const[]);

static int exec_list(executor execute, const char *name, const char *first, va_list list,
                     int has_environment) {
    char *argv[MOST_ARGUMENTS] = {(char *)first};
    for (int i = 1; argv[i - 1]; i++) {
        if (i == MOST_ARGUMENTS) {
            errno = E2BIG;
            return -1;
        }
        argv[i] = va_arg(list, char *);
    }
    return execute(name, argv, has_environment ? va_arg(list, char **) : environ);
}

LIBC int execl(const char *path, const char *first, ...) {
    WITH_LIST(first, exec_list(execve, path, first, list, 0));
}

LIBC int execle(const char *path, const char *first, ...) {
    WITH_LIST(first, exec_list(execve, path, first, list, 1));
}

LIBC int execlp(const char *name, const char *first, ...) {
    WITH_LIST(first, exec_list(execvpe, name, first, list, 0));
}

/* wait. */

LIBC pid_t wait(int *status) {
    return waitpid(-1, status, 0);
}

LIBC int waitid(idtype_t type, id_t id, siginfo_t *info, int options) {
    int status = 0;
    pid_t pid = waitpid(type == P_ALL   ? -1
                        : type == P_PID ? (pid_t)id
                                        : -(pid_t)id,
                        &status, options);
    *info = (siginfo_t){0};
    if (pid <= 0)
        return pid;
    info->si_signo = SIGCHLD;
    info->si_pid = pid;
    info->si_uid = USER;
    if (WIFEXITED(status) || WIFSTOPPED(status)) {
        info->si_code = WIFEXITED(status) ? CLD_EXITED : CLD_STOPPED;
        info->si_status = WEXITSTATUS(status);
    } else {
        info->si_code = WIFCONTINUED(status) ? CLD_CONTINUED : CLD_KILLED;
        info->si_status = WIFCONTINUED(status) ? SIGCONT : WTERMSIG(status);
    }
    return 0;
}

/* There is no terminal to control. */

LIBC pid_t setpgrp(void) {
    return setpgid(0, 0);
}

LIBC pid_t tcgetpgrp(int descriptor) {
    errno = ENOTTY;
    return -1;
}

LIBC int tcsetpgrp(int descriptor, pid_t group) {
    return tcgetpgrp(descriptor);
}
