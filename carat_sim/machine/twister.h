#pragma once
#include "machine/base.h"

enum { TWISTER_WORDS = 624 };

typedef struct {
    u32 words[TWISTER_WORDS];
    u32 used;
} Twister;

u32 twister_temper(u32 word);
u64 twister_below(Twister *twister, u64 limit);
double twister_fraction(Twister *twister);
