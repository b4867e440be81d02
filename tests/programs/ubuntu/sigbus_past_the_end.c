// A page past the end of a mapped file is SIGBUS, until the file grows, and again when it shrinks.
#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static sigjmp_buf back;

static void on_bus(int number) {
    siglongjmp(back, 1);
}

static void touch(volatile char *byte) {
    if (sigsetjmp(back, 1))
        printf("SIGBUS ");
    else
        printf("%d ", (*byte)++);
}

int main(void) {
    signal(SIGBUS, on_bus);
    for (int sharing = MAP_SHARED; sharing <= MAP_PRIVATE; sharing++) {
        int file = memfd_create("short", 0);
        ftruncate(file, 10);
        char *bytes = mmap(NULL, 3 * 4096, PROT_READ | PROT_WRITE, sharing, file, 0);
        touch(bytes + 100);
        touch(bytes + 4096);
        pwrite(file, "\7", 1, 4096);
        touch(bytes + 4096);
        touch(bytes + 4096);
        touch(bytes + 8192);
        ftruncate(file, 1);
        touch(bytes + 4096);
        puts("");
    }
}
