/* example:scan, taking every 1,024th element: one from each 4 KB. */
#define STRIDE 1024
#include "scan.c"
