/* No other thread runs in the middle of a call on a stream. */
#include <stdio.h>

#define FLOCK(file) ((void)0)
#define FUNLOCK(file) ((void)0)

void __getopt_msg(const char *program, const char *complaint, const char *option, size_t length);
