/* musl reads a format a byte at a time. Reading a copy needs only one check of the program's. */
#pragma once
#include <string.h>

enum { LONGEST_COPIED = 512 };

#define OWN_COPY(format)                                                                           \
    char copy[LONGEST_COPIED];                                                                     \
    size_t length = strlen(format);                                                                \
    if (length < sizeof copy)                                                                      \
    (format) = memcpy(copy, format, length + 1)
