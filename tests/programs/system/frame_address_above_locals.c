// On x86-64 a function's locals lie just below its frame address, and a callee's frame lies below
// them.
#include <stdint.h>
#include <stdio.h>

__attribute__((noinline)) static void inspect(uintptr_t caller, volatile long *local) {
    uintptr_t mine = (uintptr_t)__builtin_frame_address(0), at = (uintptr_t)local;
    printf("local below its own frame address: %d\n", at < caller);
    printf("local above the callee's: %d\n", at > mine);
}

int main(void) {
    volatile long numbers[4] = {1, 2, 3, 4};
    inspect((uintptr_t)__builtin_frame_address(0), numbers);
    printf("last %ld\n", numbers[3]);
    return 0;
}
