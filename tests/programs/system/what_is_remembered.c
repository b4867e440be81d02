/* A mapping remembers its descriptor's mode and what it maps, and a forked thread who it is. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, TWO_PAGES = 2 * PAGE, BOTH = PROT_READ | PROT_WRITE };

static pthread_t (*volatile self)(void) = pthread_self;

int main(void) {
    int file = open("remembered.txt", O_CREAT | O_WRONLY, 0600);
    write(file, "file", 4);
    file = open("remembered.txt", O_RDONLY);
    unlink("remembered.txt");

    char *shared = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, file, 0);
    int result = mprotect(shared, PAGE, BOTH);
    printf("%d %d\n", result, errno == EACCES);

    char *zeros = mmap(NULL, TWO_PAGES, BOTH, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *text = mmap(NULL, PAGE, BOTH, MAP_PRIVATE, file, 0);
    char *middle = mmap(zeros + PAGE, PAGE, BOTH, MAP_PRIVATE | MAP_FIXED, file, 0);
    text = mmap(text, PAGE, BOTH, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    zeros[0] = middle[0] = text[0] = 'x';
    madvise(zeros, TWO_PAGES, MADV_DONTNEED);
    madvise(text, PAGE, MADV_DONTNEED);
    printf("[%s] [%s] [%s]\n", zeros, zeros + PAGE, text);

    fflush(stdout);
    pthread_t before = self();
    if (fork() == 0)
        printf("%d %d\n", pthread_equal(before, self()) != 0, pthread_kill(before, 0));
    wait(NULL);
}
