/* Making and freeing the arrays of <tree_array.h>. */
#include <carat_sim.h>
#include <stdlib.h>
#include <tree_array.h>

#include "library.h"

static void release(const tree_array *array, void **block, int depth) {
    for (size_t i = 0; block && depth > 1 && i >> array->node_bits == 0 && block[i]; i++)
        release(array, block[i], depth - 1);
    free(block);
}

static void *build(const tree_array *array, int depth, size_t leaves) {
    void **block = sim_block();
    size_t each = depth > 1 ? 1ul << (depth - 2) * array->node_bits : 0;
    for (size_t i = 0; block && each && i * each < leaves; i++) {
        block[i] = build(array, depth - 1, leaves - i * each < each ? leaves - i * each : each);
        if (!block[i]) return release(array, block, depth), NULL;
    }
    return block;
}

LIBC tree_array *tree_new(size_t count, size_t size) {
    int block_bits = __builtin_ctzl(sim_block_size());
    tree_array *array = size <= sim_block_size() && count >> 48 == 0 ? calloc(1, sizeof *array) : NULL;
    if (!array) return NULL;
    while (1ul << array->element_bits < size) array->element_bits++;
    array->count = count;
    array->leaf_bits = block_bits - array->element_bits;
    array->node_bits = block_bits - 3;
    size_t leaves = count ? ((count - 1) >> array->leaf_bits) + 1 : 1;
    for (array->depth = 1; (leaves - 1) >> (array->depth - 1) * array->node_bits;) array->depth++;
    if ((array->root = build(array, array->depth, leaves))) return array;
    free(array);
    return NULL;
}

LIBC void tree_free(tree_array *array) {
    if (array) release(array, array->root, array->depth);
    free(array);
}
