// Each mapping of an object has its own permission, and ends where the object does.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, BOTH = PROT_READ | PROT_WRITE };

static sigjmp_buf back;
static volatile char *tried;

static void refused(int number, siginfo_t *info, void *context) {
    const char *why = info->si_code == SEGV_ACCERR ? "forbidden" : "unmapped";
    printf("%s%s ", number == SIGBUS ? "bus" : why, info->si_addr == tried ? "" : " elsewhere");
    siglongjmp(back, 1);
}

static void try(char *place) {
    tried = place;
    if (!sigsetjmp(back, 1))
        printf("read %d ", *tried);
    if (!sigsetjmp(back, 1)) {
        *tried += 1;
        printf("wrote ");
    }
    puts("");
}

int main(void) {
    struct sigaction action = {.sa_sigaction = refused, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
    char name[40];
    snprintf(name, sizeof name, "/each%d", (int)getpid());
    int object = shm_open(name, O_CREAT | O_RDWR, 0600), for_reading = shm_open(name, O_RDONLY, 0);
    shm_unlink(name);
    if (ftruncate(object, 2 * PAGE))
        return 1;

    char *reader = mmap(NULL, 2 * PAGE, PROT_READ, MAP_SHARED, object, 0);
    char *writer = mmap(NULL, 3 * PAGE, BOTH, MAP_SHARED, object, 0);
    char *guest = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, for_reading, PAGE);
    try(writer + PAGE);
    try(reader + PAGE);
    try(guest);
    printf("%d ", mprotect(guest, PAGE, BOTH) && errno == EACCES);
    printf("%d\n", pread(object, guest, 1, 0) < 0 && errno == EFAULT);

    mprotect(reader, 2 * PAGE, BOTH);
    mprotect(writer, PAGE, PROT_NONE);
    try(reader);
    try(writer);
    try(writer + PAGE);

    try(writer + 2 * PAGE);
    if (ftruncate(object, 3 * PAGE))
        return 1;
    printf("%zd\n", pread(object, writer + 2 * PAGE, 1, PAGE));
    try(writer + 2 * PAGE);
    if (ftruncate(object, PAGE))
        return 1;
    try(guest);
    munmap(guest, PAGE);
    try(guest);
}
