// Random calls on overlapping shared mappings of one object. It takes a seed, and prints each
// result.
#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 8, SLOTS = 5, STEPS = 300 };

static struct slot {
    char *start;
    int pages;
    int is_split; // Linux's mremap takes only pages with one permission
} slots[SLOTS];
static const int protections[] = {PROT_NONE, PROT_READ, PROT_READ | PROT_WRITE,
                                  PROT_READ | PROT_WRITE, PROT_READ | PROT_WRITE};
static unsigned long state;
static sigjmp_buf back;
static int object;

static long below(long limit) {
    state = state * 6364136223846793005UL + 1442695040888963407UL;
    return (long)(state >> 33) % limit;
}

static void refused(int number) {
    siglongjmp(back, number);
}

static void map(struct slot *slot) {
    long first = below(PAGES);
    slot->pages = 1 + below(PAGES - first);
    slot->is_split = 0;
    int protection = protections[below(5)];
    slot->start = mmap(NULL, slot->pages * PAGE, protection, MAP_SHARED, object, first * PAGE);
    printf("m%d", slot->start == MAP_FAILED);
}

// From one end, so that what is left is in one piece.
static void unmap(struct slot *slot) {
    long pages = 1 + below(slot->pages), is_front = below(2);
    slot->pages -= pages;
    printf("u%d", munmap(slot->start + (is_front ? 0 : slot->pages * PAGE), pages * PAGE));
    slot->start += is_front ? pages * PAGE : 0;
}

static void remap(struct slot *slot) {
    long pages = 1 + below(PAGES);
    if (slot->is_split)
        return;
    slot->start = mremap(slot->start, slot->pages * PAGE, pages * PAGE, MREMAP_MAYMOVE);
    slot->pages = pages;
    printf("g%d", slot->start == MAP_FAILED);
}

static void step(struct slot *slot) {
    long page = below(slot->pages), offset = below(2) * (PAGE - 1);
    volatile char *place = slot->start + page * PAGE + offset;
    char byte = (char)(1 + below(100));
    long in_file = below(PAGES) * PAGE + offset;
    switch (below(14)) {
    case 0:
        unmap(slot);
        break;
    case 1:
        slot->is_split = 1;
        printf("p%d", mprotect(slot->start + page * PAGE, PAGE, protections[below(5)]));
        break;
    case 2:
        printf("t%d", ftruncate(object, (PAGES - below(2) * below(PAGES)) * PAGE));
        break;
    case 3:
        printf("W%zd", pwrite(object, &byte, 1, in_file));
        break;
    case 4:
        printf("R%d", pread(object, &byte, 1, in_file) ? byte : -1);
        break;
    case 5:
        remap(slot);
        break;
    case 6 ... 9:
        *place = byte;
        printf("w");
        break;
    default:
        printf("r%d", *place);
    }
}

static void steps(int count) {
    for (volatile int done = 1; done <= count; done++) {
        struct slot *slot = &slots[below(SLOTS)];
        switch (sigsetjmp(back, 1)) {
        case 0:
            (slot->pages ? step : map)(slot);
            break;
        case SIGBUS:
            printf("bus");
            break;
        default:
            printf("segv");
        }
        putchar(done % 25 ? ' ' : '\n');
    }
}

int main(int count, char **arguments) {
    state = count > 1 ? strtoul(arguments[1], NULL, 10) : 1;
    signal(SIGSEGV, refused);
    signal(SIGBUS, refused);
    object = memfd_create("object", 0);
    if (ftruncate(object, PAGES * PAGE))
        return 1;
    steps(STEPS / 3);
    fflush(stdout);
    if (fork() == 0) {
        state++;
        steps(STEPS / 3);
        return 0;
    }
    wait(NULL);
    steps(STEPS / 3);
}
