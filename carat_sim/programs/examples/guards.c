/* Guards that are hoisted, merged and removed: see `compile example:guards --explain`. */
#include <stdio.h>
#include <stdlib.h>

struct range { long low, high, sum; };

__attribute__((noinline)) void summarise(const int *values, int count, struct range *range) {
    for (int i = 0; i < count; i++) {
        int value = values[i];                       /* merged: one range guard for the array */
        range->sum += value;                         /* hoisted: the same address on every trip */
        if (value < range->low) range->low = value;  /* removed: `range` is in custody */
        if (value > range->high) range->high = value;
    }
}

int main(void) {
    int count = 1000, *values = malloc(count * sizeof *values);
    for (int i = 0; i < count; i++) values[i] = i * 37 % 101 - 50;
    struct range range = {0, 0, 0};
    summarise(values, count, &range);
    printf("from %ld to %ld, sum %ld\n", range.low, range.high, range.sum);
    free(values);
    return 0;
}
