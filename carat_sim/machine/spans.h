#pragma once
#include "machine/base.h"

/* It is unknown if low > high. */
typedef struct {
    i64 low, high;
} Span;
