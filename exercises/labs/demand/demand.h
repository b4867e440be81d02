/* What the kernel gives your handler, and what it wants from it. */
#ifndef DEMAND_H
#define DEMAND_H

#include <stdbool.h>

enum { PAGE = 4096, NO_FILE = -1 };
enum permission { ABSENT, READ_ONLY, READ_WRITE };
enum outcome { RETRY, SEGMENTATION_FAULT, BUS_ERROR };

struct area {
    char *start; /* of its first page */
    char *end;   /* just past its last page */
    bool is_writable;
    bool is_shared; /* its changes belong in its file */
    int file;       /* or NO_FILE */
    long offset;    /* of its first byte, in the file */
};

/* The areas of the process, from number 0. After the last, NULL. */
const struct area *area_at(int number);

/* The page table. A page is named by the address of its first byte. */
enum permission permission_of(const char *page);
void set_permission(char *page, enum permission permission); /* of a page that is present */
char *take_frame(void);                                      /* PAGE bytes, for you to fill */
void map_frame(char *page, const char *frame, enum permission permission);

/* The bytes must all be within the file. */
long file_size(int file);
void file_read(int file, long offset, char *to, long size);
void file_write(int file, long offset, const char *from, long size);

/* These two are yours. */
enum outcome handle_fault(char *address, bool is_write);
void write_back(const struct area *area);

#endif
