/* Range and overlap tests order two allocations, but no move can change their answers. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct arena { char *begin, *end; };
#define TEST __attribute__((noinline)) int

TEST inside(char *p, char *low, size_t size) { return p >= low && p < low + size; }
TEST outside(char *p, char *low, char *high) { return p < low || high <= p; }
TEST owns(const struct arena *arena, char *p) { return arena->begin <= p && p < arena->end; }
TEST overlap(char *a, size_t n, char *b, size_t m) { return a < b + m && b < a + n; }
TEST within(char *p, char *low, size_t size) { return (uintptr_t)p - (uintptr_t)low < size; }

TEST disjoint(char *a, char *b, size_t n) {
    uintptr_t x = (uintptr_t)a, y = (uintptr_t)b;
    if (x + n <= y || y + n <= x) return puts("apart") >= 0;
    return 0;
}

int main(void) {
    char *blocks[3] = {malloc(40), malloc(40), malloc(40)};
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
            char *p = blocks[i] + 8, *low = blocks[j];
            struct arena arena = {low, low + 40};
            printf("%d%d%d", inside(p, low, 40), outside(p, low, low + 40), owns(&arena, p));
            printf("%d%d ", overlap(p, 8, low, 12), within(p, low, 40));
            printf("%d\n", disjoint(p, low, 16));
        }
}
