/* The scanf family, and floating-point numbers from text. */
#include "port.h"

#include <stdarg.h>

#include "formats.h"

#include "internal/floatscan.c"
#include "internal/intscan.c"
#include "internal/shgetc.c"
#include "stdlib/atof.c"
#include "stdlib/strtod.c"

#define vfscanf musls_vfscanf
#include "stdio/vfscanf.c"
#undef vfscanf

#include "stdio/fscanf.c"
#include "stdio/scanf.c"
#include "stdio/sscanf.c"
#include "stdio/vscanf.c"
#include "stdio/vsscanf.c"

int vfscanf(FILE *file, const char *format, va_list arguments) {
    OWN_COPY(format);
    return musls_vfscanf(file, format, arguments);
}
