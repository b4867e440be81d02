/* What programs that were written against glibc expect, and musl lacks or does otherwise. */
#define _GNU_SOURCE
#include <errno.h>
#include <error.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "library.h"

/* The loader points these at the first argument. */
LIBC char *program_invocation_name = "";
LIBC char *program_invocation_short_name = "";

/* It finds options after an operand too, as musl's does only when it is getopt_long. */
LIBC int getopt(int count, char *const arguments[], const char *options) {
    return getopt_long(count, arguments, options, NULL, NULL);
}

LIBC char *secure_getenv(const char *name) {
    return getenv(name);
}

typedef struct Link {
    struct Link *next, *previous;
} Link;

LIBC void insque(void *element, void *after) {
    Link *link = element;
    *link = (Link){after ? ((Link *)after)->next : NULL, after};
    if (link->previous)
        link->previous->next = link;
    if (link->next)
        link->next->previous = link;
}

LIBC void remque(void *element) {
    const Link *link = element;
    if (link->previous)
        link->previous->next = link->next;
    if (link->next)
        link->next->previous = link->previous;
}

LIBC unsigned error_message_count;

static void complain(int status, int number, const char *format, va_list list) {
    vfprintf(stderr, format, list);
    fprintf(stderr, number ? ": %s\n" : "\n", strerror(number));
    error_message_count++;
    if (status)
        exit(status);
}

LIBC void error(int status, int number, const char *format, ...) {
    fflush(stdout);
    fprintf(stderr, "%s: ", program_invocation_name);
    WITH_LIST(format, complain(status, number, format, list));
}

LIBC void error_at_line(int status, int number, const char *file, unsigned line, const char *format,
                        ...) {
    fflush(stdout);
    fprintf(stderr, "%s:%s:%u: ", program_invocation_name, file, line);
    WITH_LIST(format, complain(status, number, format, list));
}
