/* A stream whose reads and writes are the program's own functions. */
#include "port.h"

#define malloc __sim_take
#define fopencookie musls_fopencookie
#include "stdio/fopencookie.c"
#undef fopencookie

/* As in glibc, the program's function is never given nothing to write. */
static size_t write_unless_empty(FILE *file, const unsigned char *data, size_t size) {
    size_t held = file->wpos - file->wbase;
    file->wpos = file->wbase;
    if (held && cookiewrite(file, file->wbase, held) < held)
        return 0;
    return size ? cookiewrite(file, data, size) : 0;
}

/* The kernel cannot write this one out at exit, so it keeps nothing back. */
FILE *fopencookie(void *cookie, const char *mode, cookie_io_functions_t functions) {
    FILE *handle = musls_fopencookie(cookie, mode, functions);
    if (handle && (*mode != 'r' || strchr(mode, '+'))) {
        setvbuf(handle, NULL, _IONBF, 0);
        unlocked(handle)->write = write_unless_empty;
    }
    return handle;
}
