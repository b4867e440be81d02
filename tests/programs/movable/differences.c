/* Addresses kept as integers across calls, but only offset, subtracted and cast back. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct flags { unsigned ready : 1, count : 5; };

__attribute__((noinline)) uintptr_t advance(uintptr_t address, long by) { return address + by; }
__attribute__((noinline)) void litter(int *p) { int *volatile left_behind[8] = {p, p, p, p, p, p, p, p}; }

/* Setting a bit-field reads the word around it, where a dead frame once kept a pointer. */
__attribute__((noinline)) int fresh_flags(void) {
    volatile struct flags many[16];
    for (int i = 0; i < 16; i++) many[i].count = i;
    return many[9].count;
}

int main(void) {
    int *numbers = malloc(50 * sizeof *numbers), *far_below = numbers - 10000000;
    uintptr_t start = (uintptr_t)numbers;
    for (int i = 0; i < 50; i++) far_below[10000000 + i] = i * i;
    uintptr_t later = advance(start, 12 * sizeof(int));
    litter(numbers);
    printf("%d %d %d %d\n", (int)(later - start), start < later, *(int *)advance(later, -4), fresh_flags());
    void *volatile small = (void *)5, *volatile minus = (void *)-1;
    printf("%d %d %ld\n", (void *)numbers > small, (void *)numbers < minus, (long)((char *)minus + 1));
}
