// Holes, advice, errors, and a file that is read and written while it is mapped.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, BOTH = PROT_READ | PROT_WRITE, FRESH = MAP_PRIVATE | MAP_ANONYMOUS };

int main(void) {
    char *pages = mmap(NULL, 6 * PAGE, BOTH, FRESH, -1, 0);
    for (int i = 0; i < 6; i++)
        pages[i * PAGE] = (char)('a' + i);
    munmap(pages + 5 * PAGE, PAGE);
    munmap(pages, PAGE);
    munmap(pages + 2 * PAGE, PAGE);
    madvise(pages + 3 * PAGE, PAGE, MADV_DONTNEED);
    printf("%c %d %c\n", pages[PAGE], pages[3 * PAGE], pages[4 * PAGE]);
    printf("unaligned: %d\n", munmap(pages + PAGE + 1, PAGE));
    printf("the rest: %d\n", munmap(pages + PAGE, 4 * PAGE));

    int file = open("mapped", O_RDWR | O_CREAT | O_TRUNC, 0600);
    ftruncate(file, 2 * PAGE);
    pwrite(file, "second", 6, PAGE);
    char *copy = mmap(NULL, PAGE, BOTH, MAP_PRIVATE, file, PAGE);
    char *shared = mmap(NULL, 2 * PAGE, BOTH, MAP_SHARED, file, 0);
    char text[8] = "";
    copy[0] = 'S';
    shared[PAGE + 5] = 'D';
    pread(file, text, 6, PAGE);
    pwrite(file, "first", 5, 0);
    printf("%s %s %s\n", copy, text, shared);
    madvise(copy, PAGE, MADV_DONTNEED);
    ftruncate(file, 3 * PAGE);
    shared = mremap(shared, 2 * PAGE, 3 * PAGE, MREMAP_MAYMOVE);
    shared[2 * PAGE] = '3';
    munmap(shared, 3 * PAGE);
    pread(file, text, 6, 2 * PAGE);
    printf("%s %s\n", copy, text);

    int read_only = open("mapped", O_RDONLY);
    int failed = mmap(NULL, PAGE, BOTH, MAP_SHARED, read_only, 0) == MAP_FAILED;
    printf("read-only: %d %d\n", failed, errno == EACCES);
    failed = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, file, 1) == MAP_FAILED;
    printf("odd offset: %d %d\n", failed, errno == EINVAL);
    return unlink("mapped");
}
