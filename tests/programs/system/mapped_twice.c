// One object has several mappings, which overlap in whole or in part, as it grows and shrinks.
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, ROUNDS = 20 };

static int new_object(int pages) {
    int object = memfd_create("object", 0);
    if (object < 0 || ftruncate(object, (off_t)pages * PAGE))
        exit(1);
    return object;
}

static void *map(int object, int first, int pages) {
    int protection = PROT_READ | PROT_WRITE;
    void *start = mmap(NULL, pages * PAGE, protection, MAP_SHARED, object, (off_t)first * PAGE);
    if (start == MAP_FAILED)
        exit(2);
    return start;
}

static void same_bytes(void) {
    int object = new_object(2);
    char *one = map(object, 0, 2), *two = map(object, 0, 2);
    strcpy(one + PAGE - 3, "across");
    printf("%d %s %d\n", one == two, two + PAGE - 3, memcmp(one, two, 2 * PAGE));
    memcpy(two + 8, one + PAGE - 3, 7);
    snprintf(two + 32, 32, "%s %zu", one + 8, strlen(two + 8));
    puts(one + 32);

    int *number = malloc(sizeof *number);
    *number = 41;
    ((int **)two)[10] = number;
    for (int i = 0; i < ROUNDS; i++)
        *((int *volatile *)one)[10] += *((int *volatile *)two)[10] % 3;
    printf("%d\n", *number);
    free(number);

    munmap(one, 2 * PAGE);
    two[0] = 'k';
    char *three = map(object, 0, 1);
    munmap(two, 2 * PAGE);
    printf("%c %s\n", three[0], three + 8);
    munmap(three, PAGE);
    char kept[2] = "";
    printf("%zd %s\n", pread(object, kept, 1, 0), kept);
}

static void growth(void) {
    int object = new_object(1);
    char *small = map(object, 0, 1);
    strcpy(small, "old");
    if (ftruncate(object, 4 * PAGE))
        exit(3);
    char *middle = map(object, 2, 1), *whole = map(object, 0, 4);
    printf("%s\n", whole);
    memset(whole + 4, 'x', 4 * PAGE - 5);
    long word = 0x4142434445464748;
    memcpy(whole + 2 * PAGE - 3, &word, sizeof word);
    printf("%zu %c %.6s\n", strlen(whole + 4), small[PAGE - 1], middle);

    unsigned char present[4];
    printf("%d %d ", msync(whole, 4 * PAGE, MS_SYNC), mincore(whole, 4 * PAGE, present));
    printf("%d %d ", madvise(whole, PAGE, MADV_DONTNEED), munmap(whole + PAGE, PAGE));
    printf("%d ", msync(whole, 4 * PAGE, MS_SYNC) && errno == ENOMEM);
    printf("%d\n", munmap(whole + 1, PAGE) && errno == EINVAL);

    if (ftruncate(object, 6 * PAGE) || pwrite(object, "end", 4, 5 * PAGE) != 4)
        exit(4);
    char *tail = mremap(whole + 2 * PAGE, 2 * PAGE, 4 * PAGE, MREMAP_MAYMOVE);
    char *grown = mremap(small, PAGE, 6 * PAGE, MREMAP_MAYMOVE);
    printf("%.6s %s %s %s\n", tail, tail + 3 * PAGE, grown, grown + 5 * PAGE);
    printf("%zd %s\n", pread(object, grown + 3 * PAGE - 1, 4, 0), tail + PAGE - 1);
}

struct meeting {
    pthread_mutex_t mutex;
    sem_t turn[2];
    int count;
};

static void take_turns(struct meeting *meeting, int me) {
    for (int i = 0; i < ROUNDS; i++) {
        sem_wait(&meeting->turn[me]);
        pthread_mutex_lock(&meeting->mutex);
        sem_post(&meeting->turn[!me]);
        sched_yield();
        meeting->count++;
        pthread_mutex_unlock(&meeting->mutex);
    }
}

static void locks(void) {
    int object = new_object(1);
    struct meeting *first = map(object, 0, 1), *second = map(object, 0, 1);
    pthread_mutexattr_t shared;
    pthread_mutexattr_init(&shared);
    pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&second->mutex, &shared);
    sem_init(&first->turn[0], 1, 1);
    sem_init(&second->turn[1], 1, 0);
    fflush(stdout);
    if (fork() == 0) {
        munmap(first, PAGE);
        take_turns(second, 1);
        if (ftruncate(object, 2 * PAGE))
            _exit(5);
        strcpy((char *)map(object, 0, 2) + PAGE, "from the child");
        _exit(0);
    }
    take_turns(first, 0);
    wait(NULL);
    printf("%d %s\n", second->count, (char *)map(object, 1, 1));
}

int main(void) {
    same_bytes();
    growth();
    locks();
}
