// A mapping grows back into pages that it gave up, and pointers into it stay good.
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const size_t PAGE = 4096;

static void regrow(const char *name, int flags, int file) {
    char *start = mmap(NULL, 4 * PAGE, PROT_READ | PROT_WRITE, flags, file, 0);
    char *inside = start + 10;
    *inside = 'i';
    start[3 * PAGE] = 'x';
    int is_refused = mremap(start, PAGE, 2 * PAGE, 0) == MAP_FAILED && errno == ENOMEM;
    munmap(start + 2 * PAGE, 2 * PAGE);
    mremap(start, 2 * PAGE, PAGE, 0);
    char *other = malloc(100);
    char *grown = mremap(start, PAGE, 3 * PAGE, 0);
    char *again = mremap(start, 3 * PAGE, 4 * PAGE, MREMAP_MAYMOVE);
    printf("%s: %d %d %d ", name, is_refused, grown == start, again == start);
    printf("%c %d %d\n", *inside, start[PAGE], start[3 * PAGE]);
    memset(start, 1, 4 * PAGE);
    munmap(start, 4 * PAGE);
    free(other);
}

int main(void) {
    int file = memfd_create("pages", 0);
    ftruncate(file, (off_t)(4 * PAGE));
    pwrite(file, "f", 1, (off_t)PAGE);
    printf("mremap\n");
    regrow("anonymous", MAP_PRIVATE | MAP_ANONYMOUS, -1);
    regrow("private", MAP_PRIVATE, file);
    regrow("shared", MAP_SHARED, file);
    regrow("shared, anonymous", MAP_SHARED | MAP_ANONYMOUS, -1);
    return 0;
}
