/* A linear scan. Arguments: flat, naive or iterator; the number of elements; and a stride. */
#include <stdio.h>
#include <stdlib.h>
#include <tree_array.h>

#ifndef STRIDE
#define STRIDE 1
#endif

int main(int argc, char **argv) {
    char how = argc > 1 ? argv[1][0] : 'i';
    size_t count = argc > 2 ? atol(argv[2]) : 1000 * STRIDE, stride = argc > 3 ? atol(argv[3]) : STRIDE;
    unsigned sum = 0;
    if (how == 'f') {
        unsigned *flat = calloc(count, sizeof *flat);
        for (size_t i = 0; i < count; i += stride) sum += ++flat[i];
        free(flat);
    } else if (how == 'n') {
        tree_array *tree = tree_new(count, sizeof(unsigned));
        for (size_t i = 0; i < count; i += stride) sum += ++*(unsigned *)tree_at(tree, i);
        tree_free(tree);
    } else {
        tree_array *tree = tree_new(count, sizeof(unsigned));
        tree_iterator it = tree_iterate(tree, 0, stride);
        for (unsigned *element; (element = tree_next(&it));) sum += ++*element;
        tree_free(tree);
    }
    printf("%u\n", sum);
    return 0;
}
