/* A stream into a block that grows. */
#include "port.h"

/* The FILE is the library's, and the text, which starts as one character, is the program's. */
#define malloc(size) ((size) > sizeof(wchar_t) ? __sim_take(size) : (malloc)(size))
#define free __sim_give
#ifdef WIDE
#include "stdio/open_wmemstream.c"
#else
#include "stdio/open_memstream.c"
#endif
