/* A stream on a buffer of the program's. */
#include "port.h"

#define malloc __sim_take
#include "stdio/fmemopen.c"
