/* The printf family. */
#include "port.h"

#include <stdarg.h>

#include "formats.h"

#define vfprintf musls_vfprintf
#include "stdio/vfprintf.c"
#undef vfprintf

#include "stdio/asprintf.c"
#include "stdio/dprintf.c"
#include "stdio/fprintf.c"
#include "stdio/printf.c"
#include "stdio/snprintf.c"
#include "stdio/sprintf.c"
#include "stdio/vasprintf.c"
#include "stdio/vprintf.c"
#include "stdio/vsprintf.c"

char *__sim_plain_format(const char *format, va_list arguments, int descriptor);

/* Whether it has a directive that musl lacks or does otherwise, such as %p. */
static int is_unusual(const char *format) {
    for (const char *at = format; *at; at++) {
        if (*at != '%')
            continue;
        do {
            at++;
        } while (*at && *at != '%' && (*at < 'A' || *at == 'l' || *at == 'h' || *at == 'z'));
        if (!*at || !strchr("%diuxsfcgeoXEFGaAnm", *at))
            return 1;
    }
    return 0;
}

static int print(FILE *file, const char *format, va_list arguments, int descriptor) {
    OWN_COPY(format);
    if (!is_unusual(format))
        return musls_vfprintf(file, format, arguments);
    char *plain = __sim_plain_format(format, arguments, descriptor);
    int result = musls_vfprintf(file, plain, arguments);
    __sim_give(plain);
    return result;
}

/* It has a buffer just for this call, so that its text is one write. */
int vdprintf(int descriptor, const char *format, va_list arguments) {
    Stream stream;
    FILE *file = __open_stream(&stream, descriptor, F_NORD);
    __set_buffering(file, _IOFBF, BUFFER_SIZE);
    int result = print(file, format, arguments, descriptor);
    return fflush(file) ? EOF : result;
}

int vfprintf(FILE *file, const char *format, va_list arguments) {
    FLOCK(file);
    const Stream *stream = __decided(file);
    if (!stream)
        return print(file, format, arguments, -1);
    if (stream->buffering != _IONBF || file->flags & F_NOWR)
        return print(file, format, arguments, file->fd);
    int result = vdprintf(file->fd, format, arguments);
    if (result < 0)
        file->flags |= F_ERR;
    return result;
}

static size_t write_to_string(FILE *file, const unsigned char *data, size_t size) {
    const unsigned char *parts[] = {file->wbase, data};
    size_t sizes[] = {file->wpos - file->wbase, size};
    for (int i = 0; i < 2; i++) {
        size_t fitting = sizes[i] < (size_t)file->off ? sizes[i] : file->off;
        file->cookie = mempcpy(file->cookie, parts[i], fitting);
        file->off -= (off_t)fitting;
    }
    file->wpos = file->wbase;
    return size;
}

/* The target is written last, since glibc lets a program get away with `sprintf(s, "%s.", s)`. */
int vsnprintf(char *target, size_t size, const char *format, va_list arguments) {
    unsigned char buffer[BUFFER_SIZE];
    FILE file = {.write = write_to_string, .buf = buffer, .buf_size = sizeof buffer, .lbf = EOF};
    file.cookie = target;
    file.off = size && size <= INT_MAX ? (off_t)size - 1 : (size ? INT_MAX : 0);
    int result = print(&file, format, arguments, -1);
    write_to_string(&file, NULL, 0);
    if (size)
        *(char *)file.cookie = 0;
    return result;
}

void perror(const char *text) {
    int has_text = text && *text;
    fprintf(stderr, "%s%s%m\n", has_text ? text : "", has_text ? ": " : "");
}
