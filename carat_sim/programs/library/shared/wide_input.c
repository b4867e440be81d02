/* Reading wide characters, from streams and from strings. */
#include "port.h"

#include <wchar.h>

wint_t __fgetwc_unlocked(FILE *file);

#include "stdio/fgetwc.c"
#include "stdio/fgetws.c"
#include "stdio/fwide.c"
#include "stdio/fwscanf.c"
#include "stdio/getwc.c"
#include "stdio/getwchar.c"
#include "stdio/swscanf.c"
#include "stdio/ungetwc.c"
#include "stdio/vfwscanf.c"
#include "stdio/vswscanf.c"
#include "stdio/vwscanf.c"
#include "stdio/wscanf.c"

/* Each of these calls its reader by the same name. */
#define do_read read_real
#include "stdlib/wcstod.c"
#undef do_read
#define wcstox wide_integer
#include "stdlib/wcstol.c"
