/* Random numbers, in the same sequences as musl's. They ignore the run's seed. */
#include "libc/library.h"
#include "machine/twister.h"

static u64 next_of_64(u64 state) {
    return 6364136223846793005ULL * state + 1;
}

void libc_srand(Cpu *cpu) {
    cpu->context->library->rand = (u32)(argument(cpu, 0) - 1);
}

void libc_rand(Cpu *cpu) {
    Library *library = cpu->context->library;
    library->rand = next_of_64(library->rand);
    give(cpu, library->rand >> 33);
}

void libc_rand_r(Cpu *cpu) {
    u32 value = 0;
    user_load(cpu, reach_by(cpu, 0, 0, sizeof value, READ), &value, sizeof value);
    value = value * 1103515245 + 12345;
    write_by(cpu, 0, 0, &value, sizeof value);
    give(cpu, twister_temper(value) >> 1);
}

static void seed_random(Library *library, u64 seed) {
    for (u32 i = 0; i < RANDOM_WORDS; i++) {
        seed = next_of_64(seed);
        library->random[i] = seed >> 32;
    }
    library->random[0] |= 1;
    library->random_next = 0;
    library->has_random = true;
}

void libc_srandom(Cpu *cpu) {
    seed_random(cpu->context->library, (u32)argument(cpu, 0));
}

/* An additive lagged Fibonacci generator. */
void libc_random(Cpu *cpu) {
    Library *library = cpu->context->library;
    if (!library->has_random)
        seed_random(library, 1);
    u32 *word = &library->random[(library->random_next + 3) % RANDOM_WORDS];
    *word += library->random[library->random_next];
    library->random_next = (library->random_next + 1) % RANDOM_WORDS;
    give(cpu, *word >> 1);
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
