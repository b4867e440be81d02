/* The Mersenne Twister. It carries on a stream that Python's `random` has seeded, draw for draw. */
#include "machine/twister.h"

enum { MIDDLE_WORD = 397 };

static void twist(Twister *twister) {
    u32 *words = twister->words;
    for (u32 i = 0; i < TWISTER_WORDS; i++) {
        u32 joined = (words[i] & 0x80000000) | (words[(i + 1) % TWISTER_WORDS] & 0x7FFFFFFF);
        u32 shifted = (joined >> 1) ^ (joined & 1 ? 0x9908B0DF : 0);
        words[i] = words[(i + MIDDLE_WORD) % TWISTER_WORDS] ^ shifted;
    }
    twister->used = 0;
}

u32 twister_temper(u32 word) {
    word ^= word >> 11;
    word ^= (word << 7) & 0x9D2C5680;
    word ^= (word << 15) & 0xEFC60000;
    return word ^ (word >> 18);
}

static u32 next_word(Twister *twister) {
    if (twister->used == TWISTER_WORDS)
        twist(twister);
    return twister_temper(twister->words[twister->used++]);
}

static u64 next_bits(Twister *twister, u32 count) {
    if (count <= 32)
        return next_word(twister) >> (32 - count);
    u64 low = next_word(twister);
    return low | (u64)(next_word(twister) >> (64 - count)) << 32;
}

/* As `randrange(limit)`. */
u64 twister_below(Twister *twister, u64 limit) {
    for (;;) {
        u64 drawn = next_bits(twister, max(bit_length(limit), 1));
        if (drawn < limit)
            return drawn;
    }
}

/* As `random()`. */
double twister_fraction(Twister *twister) {
    u64 high = next_bits(twister, 27);
    u64 low = next_bits(twister, 26);
    return (double)(high << 26 | low) / (double)(1ULL << 53);
}
