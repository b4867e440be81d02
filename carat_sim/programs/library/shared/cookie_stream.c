/* A stream whose reads and writes are the program's own functions. */
#include "port.h"

#define malloc __sim_take
#define fopencookie musls_fopencookie
#include "stdio/fopencookie.c"
#undef fopencookie

/* The kernel cannot write this one out at exit, so it keeps nothing back. */
FILE *fopencookie(void *cookie, const char *mode, cookie_io_functions_t functions) {
    FILE *handle = musls_fopencookie(cookie, mode, functions);
    if (handle && *mode != 'r')
        setvbuf(handle, NULL, _IONBF, 0);
    return handle;
}
