// flock between processes, a timed read-write lock, attributes, and a file's times.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <utime.h>

int main(void) {
    char name[] = "/tmp/locksXXXXXX";
    int file = mkstemp(name);
    flock(file, LOCK_EX);
    if (!fork()) {
        close(file);
        file = open(name, O_RDWR);
        printf("busy %d, ", flock(file, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK);
        printf("then %d\n", flock(file, LOCK_EX));
        return 0;
    }
    usleep(50000);
    close(file);
    wait(NULL);

    struct stat status;
    posix_fallocate(open(name, O_WRONLY), 5, 10);
    utime(name, &(struct utimbuf){100, 200});
    stat(name, &status);
    printf("%ld %ld %ld\n", (long)status.st_size, (long)status.st_atime, (long)status.st_mtime);

    pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    printf("%d ", pthread_rwlock_timedrdlock(&lock, &now));
    printf("%d\n", pthread_rwlock_timedwrlock(&lock, &now) == ETIMEDOUT);

    pthread_mutexattr_t attributes;
    pthread_mutex_t mutex;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&mutex, &attributes);
    pthread_mutex_lock(&mutex);
    printf("%d %d\n", pthread_mutex_trylock(&mutex), pthread_mutexattr_settype(&attributes, 9));
    return unlink(name);
}
