// An allocator reserves address space with PROT_NONE and commits pieces of it with MAP_FIXED.
#include <stdio.h>
#include <sys/mman.h>

enum { CHUNK = 8192, CHUNKS = 16, PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS };

int main(void) {
    char *range = mmap(NULL, CHUNK * CHUNKS, PROT_NONE, PRIVATE | MAP_NORESERVE, -1, 0);
    for (int i = 0; i < CHUNKS; i += 5) {
        char *wanted = range + i * CHUNK;
        char *got = mmap(wanted, CHUNK, PROT_READ | PROT_WRITE, PRIVATE | MAP_FIXED, -1, 0);
        if (got != wanted) {
            perror("commit");
            return 1;
        }
        sprintf(got, "chunk %d", i);
    }
    for (int i = 0; i < CHUNKS; i += 5)
        puts(range + i * CHUNK);
    return munmap(range, CHUNK * CHUNKS);
}
