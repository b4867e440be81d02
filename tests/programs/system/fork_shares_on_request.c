// MAP_SHARED memory, a semaphore in it, and a file's offset stay shared. A full buffer is copied.
#include <fcntl.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

struct shared {
    sem_t turn;
    int total;
    int *self;
};

int main(void) {
    int protection = PROT_READ | PROT_WRITE;
    struct shared *shared = mmap(NULL, 4096, protection, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int *own = mmap(NULL, 12288, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int log = open("log", O_RDWR | O_CREAT | O_TRUNC, 0600);
    sem_init(&shared->turn, 1, 1);
    shared->self = &shared->total;
    own[1024] = 5;
    setvbuf(stdout, NULL, _IOFBF, 0);
    printf("buffered\n");
    for (int i = 0; i < 3; i++) {
        if (fork())
            continue;
        for (int j = 0; j < 10; j++) {
            sem_wait(&shared->turn);
            *shared->self += own[1024] + own[2048]++ * 0;
            sem_post(&shared->turn);
        }
        own[1024] = 0;
        write(log, "ab", 2);
        munmap(shared, 4096);
        munmap(own, 4096);
        if (i)
            _exit(0);
        exit(0);
    }
    while (wait(NULL) > 0)
        continue;
    printf("total %d, own %d %d, offset %ld\n", shared->total, own[1024], own[2048] + own[0],
           (long)lseek(log, 0, SEEK_CUR));

    int named = shm_open("/carat-sim-test", O_RDWR | O_CREAT, 0600);
    ftruncate(named, 100);
    fflush(stdout);
    if (!fork()) {
        char *theirs = mmap(NULL, 100, protection, MAP_SHARED, named, 0);
        usleep(2000);
        _exit(sprintf(theirs, "from the child"));
    }
    char *ours = mmap(NULL, 100, PROT_READ, MAP_SHARED, named, 0);
    wait(NULL);
    puts(ours);
    return shm_unlink("/carat-sim-test") || unlink("log");
}
