/* Named shared memory and semaphores. Each is a file in /dev/shm, mapped by those that use it. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "library.h"

enum { NAME_SIZE = NAME_MAX + 16, MOST_ATTACHED = 32 };

static char *path_of(char *path, const char *prefix, const char *name) {
    snprintf(path, NAME_SIZE, "/dev/shm/%s%s", prefix, name + strspn(name, "/"));
    return path;
}

LIBC int shm_open(const char *name, int flags, mode_t mode) {
    char path[NAME_SIZE];
    return open(path_of(path, "", name), flags | O_CLOEXEC, mode);
}

LIBC int shm_unlink(const char *name) {
    char path[NAME_SIZE];
    return unlink(path_of(path, "", name));
}

/* The first to open it gives it its value, in the one write that also gives it its size. */
LIBC sem_t *sem_open(const char *name, int flags, ...) {
    char path[NAME_SIZE];
    va_list list;
    va_start(list, flags);
    mode_t mode = flags & O_CREAT ? va_arg(list, mode_t) : 0;
    unsigned value = flags & O_CREAT ? va_arg(list, unsigned) : 0;
    va_end(list);
    sem_t first = {0};
    if (sem_init(&first, 1, value))
        return SEM_FAILED;
    int descriptor = open(path_of(path, "sem.", name), O_RDWR | (flags & (O_CREAT | O_EXCL)), mode);
    if (descriptor < 0)
        return SEM_FAILED;
    if (flags & O_CREAT) {
        fcntl(descriptor, F_SETFL, O_APPEND); /* so a later opener's copy lands out of the way */
        write(descriptor, &first, sizeof first);
    }
    while (!lseek(descriptor, 0, SEEK_END))
        usleep(1);
    sem_t *mapped = mmap(NULL, sizeof first, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    return mapped == MAP_FAILED ? SEM_FAILED : mapped;
}

LIBC int sem_close(sem_t *semaphore) {
    return munmap(semaphore, sizeof *semaphore);
}

LIBC int sem_unlink(const char *name) {
    char path[NAME_SIZE];
    return unlink(path_of(path, "sem.", name));
}

/* System V's form. A segment's number is its key, or for a private one the first that is free. */

static char *segment_path(char *path, int id) {
    snprintf(path, NAME_SIZE, "/dev/shm/segment.%d", id);
    return path;
}

/* Its description is a file beside it. */
static void exchange_description(int id, struct shmid_ds *description, int is_changed) {
    char path[NAME_SIZE];
    snprintf(path, NAME_SIZE, "/dev/shm/description.%d", id);
    int descriptor = open(path, O_RDWR | O_CREAT, 0600);
    if (is_changed)
        write(descriptor, description, sizeof *description);
    else
        read(descriptor, description, sizeof *description);
    close(descriptor);
}

static void note_use(int id, int change) {
    struct shmid_ds description = {0};
    exchange_description(id, &description, 0);
    description.shm_nattch += change;
    description.shm_lpid = getpid();
    *(change > 0 ? &description.shm_atime : &description.shm_dtime) = time(NULL);
    exchange_description(id, &description, 1);
}

LIBC key_t ftok(const char *name, int project) {
    struct stat status;
    return stat(name, &status) ? -1 : (key_t)(status.st_ino << 8 | (project & 0xFF));
}

LIBC int shmget(key_t key, size_t size, int flags) {
    char path[NAME_SIZE];
    int how = O_RDWR | (flags & IPC_CREAT ? O_CREAT : 0) | (flags & IPC_EXCL ? O_EXCL : 0);
    int id = key == IPC_PRIVATE ? INT_MAX : key & INT_MAX;
    if (key == IPC_PRIVATE)
        how |= O_CREAT | O_EXCL;
    int descriptor;
    while ((descriptor = open(segment_path(path, id), how, flags & 0777)) < 0) {
        if (key != IPC_PRIVATE || errno != EEXIST)
            return -1;
        id--;
    }
    if (!lseek(descriptor, 0, SEEK_END)) {
        ftruncate(descriptor, (off_t)size);
        struct ipc_perm owner = {key, geteuid(), getegid(), geteuid(), getegid(), flags & 0777};
        struct shmid_ds made = {owner, size, .shm_ctime = time(NULL), .shm_cpid = getpid()};
        exchange_description(id, &made, 1);
    }
    close(descriptor);
    return id;
}

static struct {
    void *start;
    size_t size;
    int id;
} attached[MOST_ATTACHED];

/* No address can be asked for, since memory may move. */
LIBC void *shmat(int id, const void *wanted, int flags) {
    char path[NAME_SIZE];
    int slot = 0;
    while (slot < MOST_ATTACHED && attached[slot].start)
        slot++;
    int descriptor = slot < MOST_ATTACHED ? open(segment_path(path, id), O_RDWR) : -1;
    if (descriptor < 0) {
        errno = EINVAL;
        return MAP_FAILED;
    }
    size_t size = lseek(descriptor, 0, SEEK_END);
    int protection = flags & SHM_RDONLY ? PROT_READ : PROT_READ | PROT_WRITE;
    void *start = mmap(NULL, size, protection, MAP_SHARED, descriptor, 0);
    close(descriptor);
    attached[slot].start = start == MAP_FAILED ? NULL : start;
    attached[slot].size = size;
    attached[slot].id = id;
    if (start != MAP_FAILED)
        note_use(id, 1);
    return start;
}

LIBC int shmdt(const void *start) {
    for (int slot = 0; start && slot < MOST_ATTACHED; slot++) {
        if (attached[slot].start == start) {
            attached[slot].start = NULL;
            note_use(attached[slot].id, -1);
            return munmap((void *)start, attached[slot].size);
        }
    }
    errno = EINVAL;
    return -1;
}

LIBC int shmctl(int id, int command, struct shmid_ds *description) {
    char path[NAME_SIZE];
    struct stat status;
    if (stat(segment_path(path, id), &status)) {
        errno = EINVAL;
        return -1;
    }
    if (command == IPC_STAT)
        exchange_description(id, description, 0);
    return command == IPC_RMID ? unlink(path) : 0;
}

/* Nothing that a program can see depends on whether its pages are in memory. */

LIBC int mlockall(int flags) {
    return 0;
}

LIBC int munlockall(void) {
    return 0;
}

LIBC int posix_madvise(void *start, size_t size, int advice) {
    return 0;
}
