/* Random numbers, in the same sequences as glibc's or musl's. They ignore the run's seed. */
#include "libc/library.h"
#include "machine/twister.h"

static u64 next_of_64(u64 state) {
    return 6364136223846793005ULL * state + 1;
}

/* An additive lagged Fibonacci generator. The two libraries differ only in how they seed it. */
static u32 next_random(Random *random) {
    if (random->count == 1)
        return random->words[0] = (random->words[0] * 1103515245 + 12345) & INT32_MAX;
    u32 lag = random->count == 7 || random->count == 31 ? 3 : 1;
    u32 *word = &random->words[(random->next + lag) % random->count];
    *word += random->words[random->next];
    random->next = (random->next + 1) % random->count;
    return *word >> 1;
}

static void seed_like_musl(Random *random, u64 seed) {
    for (u32 i = 0; i < random->count; i++) {
        seed = next_of_64(seed);
        random->words[i] = seed >> 32;
    }
    random->words[0] |= 1;
}

/* With Park and Miller's generator. The first ten rounds are then thrown away. */
static void seed_like_glibc(Random *random, int32_t seed) {
    i64 word = seed ? seed : 1;
    for (u32 i = 0; i < random->count; i++) {
        random->words[i] = (u32)word;
        word = (word * 16807 % INT32_MAX + INT32_MAX) % INT32_MAX;
    }
    for (u32 i = 0; random->count > 1 && i < 10 * random->count; i++)
        next_random(random);
}

void random_seed(Library *library, u32 seed) {
    Random *random = &library->random;
    random->count = random->count ? random->count : USUAL_RANDOM_WORDS;
    random->next = 0;
    if (library->is_like_musl)
        seed_like_musl(random, seed);
    else
        seed_like_glibc(random, (int32_t)seed);
}

void libc_srandom(Cpu *cpu) {
    random_seed(cpu->context->library, (u32)argument(cpu, 0));
}

void libc_random(Cpu *cpu) {
    Library *library = cpu->context->library;
    if (!library->random.count)
        random_seed(library, 1);
    give(cpu, next_random(&library->random));
}

/* glibc's rand is its random. */
void libc_srand(Cpu *cpu) {
    if (cpu->context->library->is_like_musl)
        cpu->context->library->rand = (u32)(argument(cpu, 0) - 1);
    else
        libc_srandom(cpu);
}

void libc_rand(Cpu *cpu) {
    Library *library = cpu->context->library;
    if (!library->is_like_musl) {
        libc_random(cpu);
        return;
    }
    library->rand = next_of_64(library->rand);
    give(cpu, library->rand >> 33);
}

static u32 next_of_32(u32 *state) {
    *state = *state * 1103515245 + 12345;
    return *state;
}

/* glibc takes 11, 10 and 10 bits from three steps. */
void libc_rand_r(Cpu *cpu) {
    u32 state = 0;
    user_load(cpu, reach_by(cpu, 0, 0, sizeof state, READ), &state, sizeof state);
    u32 result = next_of_32(&state);
    if (cpu->context->library->is_like_musl) {
        result = twister_temper(result) >> 1;
    } else {
        result = (result >> 16) % 2048;
        result = result << 10 | (next_of_32(&state) >> 16) % 1024;
        result = result << 10 | (next_of_32(&state) >> 16) % 1024;
    }
    write_by(cpu, 0, 0, &state, sizeof state);
    give(cpu, result);
}

u64 next_of_48(u64 state) {
    return (0x5DEECE66DULL * state + 0xB) % (1ULL << 48);
}

static u64 next_rand48(Cpu *cpu) {
    Library *library = cpu->context->library;
    library->rand48 = next_of_48(library->rand48);
    return library->rand48;
}

void libc_drand48(Cpu *cpu) {
    double fraction = (double)next_rand48(cpu) / (double)(1ULL << 48);
    give(cpu, 0);
    memcpy(&cpu->arguments[0].bits, &fraction, sizeof fraction);
}

void libc_lrand48(Cpu *cpu) {
    give(cpu, next_rand48(cpu) >> 17);
}

void libc_mrand48(Cpu *cpu) {
    give(cpu, (int32_t)(next_rand48(cpu) >> 16));
}
