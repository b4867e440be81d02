// Calls that must fail, each with Linux's error.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SHOW(call) printf("%s: %s\n", #call, (long)(call) == -1 ? strerror(errno) : "done")

int main(void) {
    char folder[] = "/tmp/errorsXXXXXX";
    char *volatile bad = (char *)16;
    struct timespec time;
    int ends[2];
    unsigned char present[3];
    if (!mkdtemp(folder) || chdir(folder) || close(creat("f", 0600)) || mkdir("d", 0700) ||
        pipe(ends))
        return 1;
    SHOW(open("f/", O_RDONLY));
    SHOW(open("nope/../f", O_RDONLY));
    SHOW(rmdir("d/."));
    SHOW(dup3(1, 1, 0));
    SHOW(fsync(ends[0]));
    SHOW(clock_gettime(99, &time));
    SHOW(nanosleep(&(struct timespec){.tv_nsec = 1000000000}, NULL));
    SHOW(write(ends[1], bad, 4));
    SHOW(open(bad, O_RDONLY));
    SHOW(stat("f", (struct stat *)bad));
    SHOW(syscall(SYS_close, 99));
    SHOW(syscall(9999));
    SHOW(write(open("/dev/full", O_WRONLY), "x", 1));
    SHOW(isatty(ends[0]) - 1);
    SHOW(symlink("loop", "loop") + open("loop", O_RDONLY));

    int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    char *pages = mmap(NULL, 3 * 4096, PROT_READ | PROT_WRITE, flags, -1, 0);
    SHOW(mmap(pages, 4096, PROT_READ, flags | MAP_FIXED_NOREPLACE, -1, 0));
    pages[0] = 1;
    SHOW(mincore(pages, 3 * 4096, present) + present[0] - 1);
    munmap(pages + 2 * 4096, 4096);
    SHOW(msync(pages, 3 * 4096, MS_SYNC));
    SHOW(madvise(pages, 3 * 4096, MADV_NORMAL));
    SHOW(msync(pages, 2 * 4096, MS_SYNC));
    printf("%d\n", syscall(SYS_getpid) == getpid() && gettid() == getpid());
    return unlink("f") || unlink("loop") || rmdir("d") || rmdir(folder);
}
