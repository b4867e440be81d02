/* Takes the steps on its standard input, with real page faults. The tests then read its variables.
 */
#include "demand.h"

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGES = 40, MOST_AREAS = 4, FILE_PAGES = 8, MOST_STEPS = 200, MOST_RETRIES = 4 };
enum kind { MAP, READ, WRITE, SYNC };
enum misuse { NOT_A_PAGE = 10, NOT_A_FRAME, NOT_PRESENT, OUTSIDE_FILE };

/* Each area has a file to itself, whose number is the area's. */
struct step {
    int kind, place, value, is_writable, is_shared, offset, file_size;
};

struct result {
    int value, frames, bytes_written;
};

static struct step driver_steps[MOST_STEPS];
static struct result driver_results[MOST_STEPS];
static long driver_done;
static char driver_files[MOST_AREAS][FILE_PAGES * PAGE];
static long file_sizes[MOST_AREAS];
static struct area areas[MOST_AREAS];
static int area_count;
static char *space;
static enum permission page_table[PAGES];
static char spare_frame[PAGE];
static bool is_frame_taken;
static sigjmp_buf after_fault;
static int retries;

const struct area *area_at(int number) {
    return 0 <= number && number < area_count ? &areas[number] : NULL;
}

static long number_of(const char *page) {
    if (page < space || page >= space + (long)PAGES * PAGE || (page - space) % PAGE)
        exit(NOT_A_PAGE);
    return (page - space) / PAGE;
}

enum permission permission_of(const char *page) {
    return page_table[number_of(page)];
}

void set_permission(char *page, enum permission permission) {
    if (permission_of(page) == ABSENT)
        exit(NOT_PRESENT);
    page_table[number_of(page)] = permission;
    int for_reading = permission == ABSENT ? PROT_NONE : PROT_READ;
    mprotect(page, PAGE, permission == READ_WRITE ? PROT_READ | PROT_WRITE : for_reading);
}

char *take_frame(void) {
    driver_results[driver_done].frames++;
    is_frame_taken = true;
    return memset(spare_frame, 0xa5, PAGE);
}

/* A process cannot edit its own page table, so the frame's bytes are copied to the page. */
void map_frame(char *page, const char *frame, enum permission permission) {
    if (frame != spare_frame || !is_frame_taken)
        exit(NOT_A_FRAME);
    is_frame_taken = false;
    page_table[number_of(page)] = READ_WRITE;
    set_permission(page, READ_WRITE);
    memcpy(page, frame, PAGE);
    set_permission(page, permission);
}

static char *in_file(int file, long offset, long size) {
    if (file < 0 || file >= area_count || offset < 0 || size < 0 ||
        offset + size > file_sizes[file])
        exit(OUTSIDE_FILE);
    return &driver_files[file][offset];
}

long file_size(int file) {
    in_file(file, 0, 0);
    return file_sizes[file];
}

void file_read(int file, long offset, char *to, long size) {
    memcpy(to, in_file(file, offset, size), size);
}

void file_write(int file, long offset, const char *from, long size) {
    memcpy(in_file(file, offset, size), from, size);
    driver_results[driver_done].bytes_written += (int)size;
}

static void on_fault(int number, siginfo_t *info, void *context) {
    enum outcome outcome = handle_fault(info->si_addr, driver_steps[driver_done].kind == WRITE);
    if (outcome != RETRY || ++retries == MOST_RETRIES) {
        driver_results[driver_done].value = -1 - (int)outcome;
        siglongjmp(after_fault, 1);
    }
}

static void map(struct step step) {
    int file = step.file_size ? area_count : NO_FILE;
    char *start = space + step.place;
    areas[area_count] = (struct area){start, start + step.value, step.is_writable, step.is_shared,
                                      file,  step.offset};
    file_sizes[area_count] = step.file_size;
    for (int at = 0; at < step.file_size; at++)
        driver_files[area_count][at] = (char)(1 + (at + area_count) % 127);
    area_count++;
}

static void take(struct step step) {
    volatile unsigned char *byte = (unsigned char *)space + step.place;
    if (step.kind == MAP)
        map(step);
    else if (step.kind == READ)
        driver_results[driver_done].value = *byte;
    else if (step.kind == WRITE)
        *byte = step.value;
    else
        write_back(&areas[step.place]);
}

int main(void) {
    long count = (long)fread(driver_steps, sizeof *driver_steps, MOST_STEPS, stdin);
    space = mmap(NULL, (long)PAGES * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    for (; driver_done < count; driver_done++) {
        retries = 0;
        if (driver_steps[driver_done].kind == SYNC)
            signal(SIGSEGV, SIG_DFL); /* a fault in write_back is the student's own */
        else
            sigaction(SIGSEGV, &action, NULL);
        if (!sigsetjmp(after_fault, 1))
            take(driver_steps[driver_done]);
    }
    return 0;
}
