/* What musl's files need in order to be part of the shared library. Each file of this folder
 * includes this, and then some of musl's, unmodified. `compiler/shared_library.py` lists them. */
#pragma once
#define _GNU_SOURCE
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define fabsl __builtin_fabsl
#define hidden
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a name */
#define weak_alias(old, new) extern __typeof(old) new __attribute__((alias(#old)))

/* These take the place of musl's headers for system calls, threads and locales. */
#define _INTERNAL_SYSCALL_H
#define _PTHREAD_IMPL_H
#define _LOCALE_IMPL_H
#define LIBC_H
#define libc ((struct { int threaded; }){1})
#define UTF8_LOCALE ((locale_t)1)
#define C_LOCALE UTF8_LOCALE
#define CURRENT_LOCALE (*(locale_t[]){UTF8_LOCALE})
#undef MB_CUR_MAX
#define MB_CUR_MAX 4

/* libc/streams.py has these. */
void *__sim_take(size_t size); /* zeros, in the library's own memory */
void __sim_give(void *block);
int *__sim_errno_place(void);
char *__sim_message(int number);
#undef errno
#define errno (*__sim_errno_place())
#define strerror __sim_message

#include "internal/stdio_impl.h"

/* The `FILE *` that a program holds is a handle: a small block of its own memory, which has the
 * number of the real FILE. Each of musl's functions begins by locking its stream, so that is where
 * a handle becomes a FILE. */
#undef FLOCK
#undef FUNLOCK
#define FLOCK(file) ((file) = locked(file))
#define FUNLOCK(file) ((void)0)

FILE *__stream_of(FILE *handle);
void __wait_for_stream(FILE *file);

static inline FILE *unlocked(FILE *file) {
    return file >= (FILE *)LIBRARY_START ? file : __stream_of(file);
}

/* No other thread runs during a call unless it waits, so a lock is hardly ever held. */
static inline FILE *locked(FILE *file) {
    file = unlocked(file);
    if (file->lock > 0)
        __wait_for_stream(file);
    return file;
}

extern FILE *__standard[3];
#undef stdin
#undef stdout
#undef stderr
#define stdin __standard[0]
#define stdout __standard[1]
#define stderr __standard[2]

enum { BUFFER_SIZE = 4096, UNDECIDED = -1 };

/* A FILE on a descriptor. libc/streams.py reads these too. */
typedef struct {
    FILE file;
    int buffering;    /* _IOFBF, _IOLBF, _IONBF or UNDECIDED */
    size_t inherited; /* how much of its output a forked child has from its parent */
    unsigned char space[UNGET + BUFFER_SIZE];
} Stream;

/* Of descriptors.c: */
FILE *__open_stream(Stream *stream, int descriptor, unsigned flags);
void __set_buffering(FILE *file, int buffering, size_t size);
Stream *__decided(FILE *file);
