/* Writing wide characters. */
#include "port.h"

#include "stdio/fputwc.c"
#include "stdio/fputws.c"
#include "stdio/fwprintf.c"
#include "stdio/putwc.c"
#include "stdio/putwchar.c"
#include "stdio/swprintf.c"
#include "stdio/vfwprintf.c"
#include "stdio/vswprintf.c"
#include "stdio/vwprintf.c"
#include "stdio/wprintf.c"
