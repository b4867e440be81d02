/* Opening, closing and positioning streams, and reading them. */
#include "port.h"

#include <fcntl.h>
#include <unistd.h>

#include "stdio/__fmodeflags.c"
#include "stdio/clearerr.c"
#include "stdio/fgetpos.c"
#include "stdio/fgets.c"
#include "stdio/fread.c"
#include "stdio/fseek.c"
#include "stdio/fsetpos.c"
#include "stdio/ftell.c"
#include "stdio/gets.c"
#include "stdio/rewind.c"
#include "stdio/setbuffer.c"
#include "stdio/setlinebuf.c"
#include "stdio/ungetc.c"

#define getdelim musls_getdelim
#include "stdio/getdelim.c"
#undef getdelim
#include "stdio/getline.c"

int __sim_open_nameless(void);
extern FILE *__opened;

enum { HANDLE_SIZE = 64 }; /* glibc's inline getc looks for a buffer in it, and finds none */

static FILE *attach(FILE *handle, FILE *file) {
    file->pipe_pid = *(int *)handle = (int)((uintptr_t)file - LIBRARY_START);
    file->prev_locked = handle; /* so that a stream that is left open is no leak */
    file->next = __opened;
    if (__opened)
        __opened->prev = file;
    __opened = file;
    return handle;
}

/* Each of musl's streams in memory is made in the library's own, and then comes here. */
FILE *__ofl_add(FILE *file) {
    FILE *handle = calloc(1, HANDLE_SIZE);
    return handle ? attach(handle, file) : NULL;
}

static unsigned access_of(const char *mode) {
    unsigned appends = *mode == 'a' ? F_APP : 0;
    if (strchr(mode, '+'))
        return appends;
    return *mode == 'r' ? F_NOWR : F_NORD | appends;
}

static int open_as(const char *name, const char *mode) {
    if (!*mode || !strchr("rwa", *mode)) {
        errno = EINVAL;
        return -1;
    }
    int descriptor = open(name, __fmodeflags(mode), 0666);
    if (descriptor >= 0 && access_of(mode) == (F_NORD | F_APP))
        lseek(descriptor, 0, SEEK_END);
    return descriptor;
}

static FILE *stream_on(FILE *handle, int descriptor, const char *mode) {
    if (descriptor >= 0)
        return attach(handle,
                      __open_stream(__sim_take(sizeof(Stream)), descriptor, access_of(mode)));
    free(handle);
    return NULL;
}

FILE *fopen(const char *name, const char *mode) {
    FILE *handle = calloc(1, HANDLE_SIZE);
    return handle ? stream_on(handle, open_as(name, mode), mode) : NULL;
}

FILE *tmpfile(void) {
    FILE *handle = calloc(1, HANDLE_SIZE);
    return handle ? stream_on(handle, __sim_open_nameless(), "w+") : NULL;
}

FILE *fdopen(int descriptor, const char *mode) {
    int flags = fcntl(descriptor, F_GETFL);
    if (flags < 0)
        return NULL;
    int allowed = flags & O_ACCMODE;
    if (allowed != O_RDWR && allowed != (__fmodeflags(mode) & O_ACCMODE)) {
        errno = EINVAL;
        return NULL;
    }
    if (*mode == 'a')
        fcntl(descriptor, F_SETFL, flags | O_APPEND);
    FILE *handle = calloc(1, HANDLE_SIZE);
    return handle ? stream_on(handle, descriptor, mode) : NULL;
}

/* The stream keeps its descriptor's number. */
FILE *freopen(const char *name, const char *mode, FILE *handle) {
    FILE *file = locked(handle);
    fflush(file);
    if (!name || file->fd < 0)
        return handle;
    int descriptor = open_as(name, mode);
    if (descriptor < 0)
        return NULL;
    if (descriptor != file->fd) {
        dup3(descriptor, file->fd, __fmodeflags(mode) & O_CLOEXEC);
        close(descriptor);
    }
    file->flags = (file->flags & F_PERM) | access_of(mode);
    file->rpos = file->rend = NULL;
    file->mode = 0;
    __set_buffering(file, UNDECIDED, 0);
    return handle;
}

static void free_buffer(FILE *file) {
    Stream *stream = (Stream *)file;
    if (file->fd >= 0 && file->buf != stream->space + UNGET) {
        __sim_give(file->buf - UNGET);
        file->buf = stream->space + UNGET;
    }
}

int fclose(FILE *handle) {
    FILE *file = locked(handle);
    int result = fflush(file);
    result |= file->close(file);
    file->rpos = file->rend = NULL;
    file->flags |= F_NORD | F_NOWR;
    if (file->flags & F_PERM)
        return result;
    *(file->prev ? &file->prev->next : &__opened) = file->next;
    if (file->next)
        file->next->prev = file->prev;
    free_buffer(file);
    __sim_give(file);
    free(handle);
    return result;
}

/* The program's buffer is not used, as the standard allows, but its size is. */
int setvbuf(FILE *file, char *buffer, int buffering, size_t size) {
    FLOCK(file);
    if (buffering != _IOFBF && buffering != _IOLBF && buffering != _IONBF)
        return EOF;
    fflush(file);
    if (file->fd < 0) {
        file->buf_size = buffering == _IONBF ? 0 : file->buf_size;
        file->lbf = buffering == _IOLBF ? '\n' : EOF;
        return 0;
    }
    file->cookie = buffer; /* it is not used, but the stream holds it, so it is no leak */
    size = buffer && size ? size : BUFFER_SIZE;
    if (size > BUFFER_SIZE && file->rpos == file->rend) {
        free_buffer(file);
        file->buf = (unsigned char *)__sim_take(UNGET + size) + UNGET;
    } else if (size > BUFFER_SIZE) {
        size = BUFFER_SIZE;
    }
    __set_buffering(file, buffering, size);
    return 0;
}

#include "stdio/setbuf.c"

int fileno(FILE *file) {
    int descriptor = unlocked(file)->fd;
    if (descriptor < 0)
        errno = EBADF;
    return descriptor;
}

/* A line starts with as much room as glibc gives it. */
ssize_t getdelim(char **line, size_t *size, int delimiter, FILE *file) {
    enum { FIRST_ROOM = 120 };
    if (line && size && !*line) {
        FLOCK(file);
        int first = ungetc(fgetc(file), file); /* so it has waited before it allocates */
        *line = malloc(FIRST_ROOM);
        *size = *line ? FIRST_ROOM : 0;
        if (first == EOF)
            return -1;
    }
    return musls_getdelim(line, size, delimiter, file);
}

#include "stdio/feof.c"
#include "stdio/ferror.c"
