/* Reads an array of integers. Arguments: its size in KB; flat, naive or iterator; linear, strided
 * or random; and how many reads. Nothing is written, so the host commits none of the array. */
#include <tree_array.h>

#include "../workloads/common.h"

enum { STRIDE = 1024 };

static size_t random_index(size_t count) {
    size_t high = next();
    return (high << 24 | next()) % count;
}

static unsigned scan_flat(const volatile unsigned *flat, size_t end, size_t stride) {
    unsigned sum = 0;
    for (size_t i = 0; i < end; i += stride)
        sum += flat[i];
    return sum;
}

static unsigned scan_naive(const tree_array *tree, size_t end, size_t stride) {
    unsigned sum = 0;
    for (size_t i = 0; i < end; i += stride)
        sum += *(volatile unsigned *)tree_at(tree, i);
    return sum;
}

static unsigned scan_iterator(const tree_array *tree, size_t end, size_t stride) {
    tree_array part = *tree;
    part.count = end;
    tree_iterator iterator = tree_iterate(&part, 0, stride);
    unsigned sum = 0;
    for (volatile unsigned *each = tree_next(&iterator); each; each = tree_next(&iterator))
        sum += *each;
    return sum;
}

int main(int argc, char **argv) {
    size_t count = size_from(argc, argv, 4) * 1024UL / sizeof(unsigned);
    char how = argv[2][0];
    char order = argv[3][0];
    size_t reads = strtol(argv[4], NULL, 10);
    volatile unsigned *flat = how == 'f' ? allocate(count, sizeof *flat) : NULL;
    tree_array *tree = how == 'f' ? NULL : tree_new(count, sizeof *flat);

    sim_phase("kernel");
    unsigned sum = 0;
    for (size_t done = 0; order == 'r' && done < reads; done++) {
        size_t index = random_index(count);
        sum += flat ? flat[index] : *(volatile unsigned *)tree_at(tree, index);
    }
    size_t stride = order == 's' ? STRIDE : 1;
    size_t end = count < reads * stride ? count : reads * stride;
    for (size_t done = 0; order != 'r' && done < reads; done += end / stride) {
        if (how == 'f')
            sum += scan_flat(flat, end, stride);
        else
            sum += how == 'n' ? scan_naive(tree, end, stride) : scan_iterator(tree, end, stride);
    }
    return (int)sum;
}
