/* Linked only with a program that defines malloc. Each function here gives out a block that the
 * program will free, so that block must come from the program's malloc. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../library.h"

FILE *__sim_open_memstream(char **text, size_t *size);
int __sim_fclose(FILE *file);
void __sim_free(void *block);
void *__sim_aligned_alloc(size_t align, size_t size);

/* C++ gets its exceptions this way. The program's malloc promises only the usual alignment. */
LIBC void *aligned_alloc(size_t align, size_t size) {
    return align <= _Alignof(max_align_t) ? malloc(size) : __sim_aligned_alloc(align, size);
}

LIBC int posix_memalign(void **result, size_t align, size_t size) {
    if (align < sizeof(void *) || align & (align - 1))
        return EINVAL;
    void *block = aligned_alloc(align, size);
    if (block)
        *result = block;
    return block ? 0 : ENOMEM;
}

static char *copy_of(const char *text, size_t length) {
    char *copy = malloc(length + 1);
    if (copy) {
        memcpy(copy, text, length);
        copy[length] = 0;
    }
    return copy;
}

LIBC char *strdup(const char *text) {
    return copy_of(text, strlen(text));
}

LIBC char *strndup(const char *text, size_t most) {
    return copy_of(text, strnlen(text, most));
}

LIBC void *reallocarray(void *block, size_t count, size_t size) {
    if (__builtin_mul_overflow(count, size, &size)) {
        errno = ENOMEM;
        return NULL;
    }
    return realloc(block, size);
}

LIBC int vasprintf(char **result, const char *format, va_list list) {
    va_list again;
    va_copy(again, list);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    *result = length < 0 ? NULL : malloc(length + 1);
    return *result ? vsprintf(*result, format, list) : -1;
}

LIBC int asprintf(char **result, const char *format, ...) {
    WITH_LIST(format, vasprintf(result, format, list));
}

/* It does not call realloc, which a program that defines malloc may have left out. */
static int make_room(char **line, size_t *size, size_t used) {
    if (*line && used + 2 <= *size)
        return 1;
    size_t larger = used < 60 ? 120 : 2 * used;
    char *grown = malloc(larger);
    if (!grown)
        return 0;
    if (*line) {
        memcpy(grown, *line, used);
        free(*line);
    }
    *line = grown;
    *size = larger;
    return 1;
}

LIBC ssize_t getdelim(char **line, size_t *size, int delimiter, FILE *file) {
    size_t used = 0;
    int byte = EOF;
    while (!used || byte != delimiter) {
        if (!make_room(line, size, used))
            return -1;
        byte = fgetc(file);
        if (byte == EOF)
            break;
        (*line)[used++] = (char)byte;
    }
    (*line)[used] = 0;
    return used ? (ssize_t)used : -1;
}

LIBC ssize_t getline(char **line, size_t *size, FILE *file) {
    return getdelim(line, size, '\n', file);
}

/* A memory stream's text is the program's only once the stream is closed, so it is copied then. */
static struct memory_stream {
    FILE *file;
    char **text;
    size_t *size;
    struct memory_stream *next;
} *memory_streams;

LIBC FILE *open_memstream(char **text, size_t *size) {
    struct memory_stream *stream = malloc(sizeof *stream);
    if (!stream)
        return NULL;
    *stream = (struct memory_stream){__sim_open_memstream(text, size), text, size, memory_streams};
    memory_streams = stream;
    return stream->file;
}

LIBC int fclose(FILE *file) {
    struct memory_stream **link = &memory_streams;
    while (*link && (*link)->file != file)
        link = &(*link)->next;
    struct memory_stream *stream = *link;
    int result = __sim_fclose(file);
    if (stream) {
        char *written = *stream->text;
        *stream->text = copy_of(written, *stream->size);
        __sim_free(written);
        *link = stream->next;
        free(stream);
    }
    return result;
}
