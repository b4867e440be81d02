/* Arrays that need no contiguous memory: a shallow radix tree of fixed-size blocks, with the
 * elements in its leaves. Each block is an allocation, and so moves by itself. */
#ifndef TREE_ARRAY_H
#define TREE_ARRAY_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    void *root;
    size_t count;
    int depth;        /* 1 if the root is the only leaf */
    int element_bits; /* an element's size is rounded up to a power of two */
    int leaf_bits;    /* a leaf holds 1 << leaf_bits elements */
    int node_bits;    /* any other block holds 1 << node_bits pointers */
} tree_array;

/* `count` zeroed elements of `size` bytes, which is at most a block. NULL if there is no room. */
tree_array *tree_new(size_t count, size_t size);
void tree_free(tree_array *array);

#define TREE_INLINE static inline __attribute__((always_inline))

/* Naive indexing: a walk from the root for each element. */
TREE_INLINE void *tree_at(const tree_array *array, size_t index) {
    void *block = array->root;
    size_t leaf = index >> array->leaf_bits;
    for (int level = array->depth - 2; level >= 0; level--)
        block = ((void **)block)[leaf >> level * array->node_bits & ((1ul << array->node_bits) - 1)];
    return (char *)block + ((index - (leaf << array->leaf_bits)) << array->element_bits);
}

/* An iterator remembers its leaf, and walks the tree only when it leaves it. */
typedef struct {
    const tree_array *array;
    char *next;
    size_t left;  /* elements that it can give from this leaf */
    size_t index; /* of the first element after those */
    size_t stride, step;
} tree_iterator;

/* Elements first, first + stride, and so on. `stride` is at least 1. */
TREE_INLINE tree_iterator tree_iterate(const tree_array *array, size_t first, size_t stride) {
    return (tree_iterator){array, NULL, 0, first, stride, stride << array->element_bits};
}

/* The next element, or NULL after the last. */
TREE_INLINE void *tree_next(tree_iterator *it) {
    if (!it->left) {
        size_t end = (it->index | ((1ul << it->array->leaf_bits) - 1)) + 1;
        if (it->index >= it->array->count) return NULL;
        if (end > it->array->count) end = it->array->count;
        it->next = (char *)tree_at(it->array, it->index) - it->step;
        it->left = (end - it->index + it->stride - 1) / it->stride;
        it->index += it->left * it->stride;
    }
    it->left--;
    return it->next += it->step;
}

#ifdef __cplusplus
}
#endif

#endif
