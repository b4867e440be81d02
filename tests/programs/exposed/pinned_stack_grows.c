/* The address of a local is hashed, and only then does the recursion get deep. */
#include <stdint.h>
#include <stdio.h>

__attribute__((noinline)) static int dive(int depth) {
    volatile char padding[2000];
    padding[0] = depth;
    return depth ? dive(depth - 1) + (padding[0] & 1) : 0;
}

int main(void) {
    int local = 6;
    volatile uintptr_t scrambled = (uintptr_t)&local ^ 0x5555;
    int odd = dive(60);
    printf("%d %d\n", odd, *(int *)(scrambled ^ 0x5555));
}
