/* Folders, and the calls on descriptors that can be built on others. */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <unistd.h>

#include "library.h"

int __sim_real_path(const char *name, char *buffer, size_t size);
long __sim_next_entry(int descriptor, struct dirent *entry);

LIBC char *realpath(const char *name, char *buffer) {
    char path[PATH_MAX];
    if (__sim_real_path(name, path, sizeof path))
        return NULL;
    return buffer ? strcpy(buffer, path) : strdup(path);
}

LIBC char *getcwd(char *buffer, size_t size) {
    if (!buffer)
        return realpath(".", NULL);
    return __sim_real_path(".", buffer, size) ? NULL : buffer;
}

struct __dirstream {
    int descriptor;
    struct dirent entry;
};

LIBC DIR *fdopendir(int descriptor) {
    DIR *folder = malloc(sizeof *folder);
    if (folder)
        folder->descriptor = descriptor;
    return folder;
}

LIBC DIR *opendir(const char *name) {
    int descriptor = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return descriptor < 0 ? NULL : fdopendir(descriptor);
}

LIBC struct dirent *readdir(DIR *folder) {
    return __sim_next_entry(folder->descriptor, &folder->entry) > 0 ? &folder->entry : NULL;
}

LIBC int dirfd(DIR *folder) {
    return folder->descriptor;
}

LIBC long telldir(DIR *folder) {
    return lseek(folder->descriptor, 0, SEEK_CUR);
}

LIBC void seekdir(DIR *folder, long place) {
    lseek(folder->descriptor, place, SEEK_SET);
}

LIBC void rewinddir(DIR *folder) {
    seekdir(folder, 0);
}

LIBC int closedir(DIR *folder) {
    int descriptor = folder->descriptor;
    free(folder);
    return close(descriptor);
}

LIBC int alphasort(const struct dirent **a, const struct dirent **b) {
    return strcoll((*a)->d_name, (*b)->d_name);
}

LIBC int scandir(const char *name, struct dirent ***result, int (*is_wanted)(const struct dirent *),
                 int (*order)(const struct dirent **, const struct dirent **)) {
    DIR *folder = opendir(name);
    if (!folder)
        return -1;
    int most = 0;
    int count = 0;
    while (readdir(folder))
        most++;
    rewinddir(folder);
    struct dirent **entries = (struct dirent **)malloc((most + 1) * sizeof *entries);
    for (int i = 0; entries && i < most; i++) {
        struct dirent *entry = readdir(folder);
        struct dirent *copy =
            entry && (!is_wanted || is_wanted(entry)) ? malloc(sizeof *copy) : NULL;
        if (copy) {
            *copy = *entry;
            entries[count++] = copy;
        }
    }
    closedir(folder);
    if (entries && order)
        qsort((void *)entries, count, sizeof *entries, (int (*)(const void *, const void *))order);
    *result = entries;
    return entries ? count : -1;
}

/* Descriptors. */

/* Keep a descriptor in a set only if it is ready. Returns whether it is still there. */
static int keep_if(int is_ready, int descriptor, fd_set *set) {
    if (set && !is_ready)
        FD_CLR(descriptor, set);
    return set && FD_ISSET(descriptor, set);
}

LIBC int select(int count, fd_set *reads, fd_set *writes, fd_set *errors, struct timeval *timeout) {
    struct pollfd requests[count + 1];
    for (int i = 0; i < count; i++) {
        short events = reads && FD_ISSET(i, reads) ? POLLIN : 0;
        events |= writes && FD_ISSET(i, writes) ? POLLOUT : 0;
        requests[i] = (struct pollfd){events ? i : -1, events, 0};
    }
    long milliseconds = timeout ? timeout->tv_sec * 1000 + (timeout->tv_usec + 999) / 1000 : -1;
    if (poll(requests, count, milliseconds < INT_MAX ? (int)milliseconds : INT_MAX) < 0)
        return -1;
    int ready = 0;
    for (int i = 0; i < count; i++) {
        if (requests[i].revents & POLLNVAL) {
            errno = EBADF;
            return -1;
        }
        ready += keep_if(requests[i].revents & (POLLIN | POLLHUP), i, reads);
        ready += keep_if(requests[i].revents & (POLLOUT | POLLERR), i, writes);
        ready += keep_if(0, i, errors);
    }
    return ready;
}
