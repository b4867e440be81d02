/* Setting one bit reads its neighbours, which may never have been written. */
#include <stdio.h>
#include <stdlib.h>

struct entry {
    unsigned valid : 1, dirty : 1, frame : 20;
    signed age : 5;
    unsigned long spare : 37;
};

static int frame_of(struct entry entry) {
    return entry.valid ? entry.frame : -1;
}

int main(void) {
    struct entry local;
    struct entry *table = malloc(4 * sizeof *table);
    local.valid = 1;
    local.frame = 77;
    table[2].age = -3;
    table[2].dirty = 0;
    table[1] = local;
    if (table[2].age < 0 && !table[2].dirty)
        printf("%d %d\n", frame_of(local), table[1].frame);

    unsigned *bitmap = malloc(2 * sizeof *bitmap);
    for (int bit = 0; bit < 40; bit++)
        bitmap[bit / 32] &= ~(1U << bit % 32);
    bitmap[1] |= 1U << 3;
    for (int bit = 0; bit < 40; bit++)
        if (bitmap[bit / 32] >> bit % 32 & 1)
            printf("bit %d\n", bit);
    free(bitmap);
    free(table);
}
