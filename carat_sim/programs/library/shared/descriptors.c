/* A stream on a descriptor: how its buffer is filled and emptied. It buffers as glibc does. */
#include "port.h"

#include <unistd.h>

#include "stdio/__overflow.c"
#include "stdio/__toread.c"
#include "stdio/__towrite.c"
#include "stdio/__uflow.c"

int __sim_buffering(int descriptor);
int __sim_thread(void);
void __sim_wait_for_stream(volatile int *lock);
void __sim_wake_for_stream(int thread);
ssize_t __sim_read(int descriptor, void *buffer, size_t size);
ssize_t __sim_write(int descriptor, const unsigned char **cursor, size_t size);

/* A lock is its holder's number, with these bits. */
enum { HAS_WAITERS = 1 << 30, IS_EXPLICIT = 1 << 29, HOLDER = IS_EXPLICIT - 1 };

void __wait_for_stream(FILE *file) {
    if ((file->lock & HOLDER) != __sim_thread())
        __sim_wait_for_stream(&file->lock);
}

static void hold(FILE *file) {
    if (file->lock <= 0)
        file->lock = __sim_thread();
}

static void release(FILE *file) {
    int lock = file->lock;
    if (lock & IS_EXPLICIT)
        return;
    file->lock = 0;
    if (lock & HAS_WAITERS)
        __sim_wake_for_stream(lock & HOLDER);
}

void flockfile(FILE *file) {
    FLOCK(file);
    hold(file);
    file->lockcount = file->lock & IS_EXPLICIT ? file->lockcount + 1 : 1;
    file->lock |= IS_EXPLICIT;
}

int ftrylockfile(FILE *file) {
    file = unlocked(file);
    if (file->lock > 0 && (file->lock & HOLDER) != __sim_thread())
        return -1;
    flockfile(file);
    return 0;
}

void funlockfile(FILE *file) {
    file = unlocked(file);
    if (!file->lockcount)
        return;
    file->lockcount--;
    if (!file->lockcount) {
        file->lock &= ~IS_EXPLICIT;
        release(file);
    }
}

void __set_buffering(FILE *file, int buffering, size_t size) {
    ((Stream *)file)->buffering = buffering;
    file->buf_size = buffering == _IOFBF || buffering == _IOLBF ? size : 0;
    file->lbf = buffering == _IOLBF ? '\n' : EOF;
    file->wpos = file->wbase = file->wend = NULL;
}

/* The cursor follows what has gone, so a run that is stopped here writes no byte twice. */
static int send(FILE *file, const unsigned char **cursor, size_t size) {
    ssize_t done = 0;
    hold(file);
    for (; size && done >= 0; size -= done)
        done = __sim_write(file->fd, cursor, size);
    release(file);
    if (done < 0) {
        file->flags |= F_ERR;
        file->wpos = file->wbase = file->wend = NULL;
    }
    return done < 0 ? EOF : 0;
}

static int drain(FILE *file) {
    ((Stream *)file)->inherited = 0;
    if (send(file, (const unsigned char **)&file->wbase, file->wpos - file->wbase))
        return EOF;
    return __towrite(file);
}

/* musl calls this to flush, at the end of a line, or with more than the buffer has room for. */
static size_t stream_write(FILE *file, const unsigned char *data, size_t size) {
    if (((Stream *)file)->buffering == UNDECIDED)
        return __fwritex(data, size, &__decided(file)->file);
    size_t room = file->wend - file->wpos;
    size_t first = size < room ? size : room;
    memcpy(file->wpos, data, first);
    file->wpos += first;
    if (drain(file))
        return 0;
    size_t rest = size - first;
    size_t kept = file->buf_size && file->lbf == EOF ? rest % file->buf_size : 0;
    const unsigned char *cursor = data + first;
    if (rest > kept && send(file, &cursor, rest - kept))
        return cursor - data;
    memcpy(file->wpos, cursor, kept);
    file->wpos += kept;
    return size;
}

static size_t receive(FILE *file, unsigned char *target, size_t size) {
    hold(file);
    ssize_t done = __sim_read(file->fd, target, size);
    release(file);
    if (done <= 0)
        file->flags |= done ? F_ERR : F_EOF;
    return done > 0 ? done : 0;
}

/* musl calls this when the buffer is empty. A prompt must appear before the program waits. */
static size_t stream_read(FILE *file, unsigned char *target, size_t size) {
    int is_typed = __decided(file)->buffering == _IOLBF;
    if (!file->fd && stdout->wpos != stdout->wbase && (is_typed || stdout->lbf != EOF))
        drain(stdout);
    if (size >= file->buf_size)
        return receive(file, target, file->buf_size ? size - size % file->buf_size : size);
    size_t held = receive(file, file->buf, file->buf_size);
    size_t taken = size < held ? size : held;
    file->rpos = file->buf + taken;
    file->rend = file->buf + held;
    memcpy(target, file->buf, taken);
    return taken;
}

static off_t stream_seek(FILE *file, off_t offset, int whence) {
    return lseek(file->fd, offset, whence);
}

static int stream_close(FILE *file) {
    return close(file->fd);
}

/* The program may redirect a stream before it uses it, so how to buffer is decided only then.
 * Returns NULL for a stream in memory. */
Stream *__decided(FILE *file) {
    if (file->write != stream_write)
        return NULL;
    Stream *stream = (Stream *)file;
    if (stream->buffering == UNDECIDED)
        __set_buffering(file, __sim_buffering(file->fd), BUFFER_SIZE);
    return stream;
}

#define OPERATIONS                                                                                 \
    .read = stream_read, .write = stream_write, .seek = stream_seek, .close = stream_close

FILE *__open_stream(Stream *stream, int descriptor, unsigned flags) {
    FILE *file = &stream->file;
    *file = (FILE){flags, OPERATIONS, .buf = stream->space + UNGET, .fd = descriptor};
    __set_buffering(file, UNDECIDED, 0);
    return file;
}

#define STANDARD(number, access, buffering)                                                        \
    {{F_PERM | (access), OPERATIONS, .buf = standard[number].space + UNGET, .fd = (number),        \
      .lbf = EOF},                                                                                 \
     buffering}

static Stream standard[3] = {STANDARD(0, F_NOWR, UNDECIDED), STANDARD(1, F_NORD, UNDECIDED),
                             STANDARD(2, F_NORD, _IONBF)};
FILE *__standard[3] = {&standard[0].file, &standard[1].file, &standard[2].file};
FILE *__opened; /* the others, from the newest */

/* A handle that has been closed, or is no handle at all, leads to a stream that refuses it all. */
FILE *__stream_of(FILE *handle) {
    static Stream closed;
    unsigned number = *(unsigned *)handle;
    if (number < 3)
        return __standard[number];
    FILE *file = (FILE *)(LIBRARY_START + number);
    if (number != -1U && file->pipe_pid == number)
        return file;
    errno = EBADF;
    return __open_stream(&closed, -1, F_PERM | F_NORD | F_NOWR);
}

void __stdio_exit_needed(void) {} /* the kernel sees to that, even after a fault */

#include "stdio/fputs.c"
#include "stdio/fwrite.c"
#include "stdio/puts.c"

int fputc(int byte, FILE *file) {
    FLOCK(file);
    return putc_unlocked(byte, file);
}

int putchar(int byte) {
    return fputc(byte, stdout);
}

int fgetc(FILE *file) {
    FLOCK(file);
    return getc_unlocked(file);
}

int getchar(void) {
    return fgetc(stdin);
}

/* What has been read ahead goes back to a file. From a pipe or a terminal it is kept. */
static int flush(FILE *file) {
    if (file->wpos != file->wbase) {
        file->write(file, NULL, 0);
        if (!file->wpos)
            return EOF;
    }
    int before = file->rpos != file->rend ? errno : 0;
    if (file->rpos != file->rend && file->seek(file, file->rpos - file->rend, SEEK_CUR) < 0)
        errno = before;
    else
        file->rpos = file->rend = file->wpos = file->wbase = file->wend = NULL;
    return 0;
}

int fflush(FILE *file) {
    if (file)
        return flush(locked(file));
    int result = 0;
    for (file = __opened; file; file = file->next)
        result |= file->wpos != file->wbase ? fflush(file) : 0;
    return result | fflush(stdout) | fflush(stderr);
}
