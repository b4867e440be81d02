/* It builds tree after tree, keeps a few, and never frees any. One node is known only by a number.
 */
#include <carat_sim.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct tree {
    struct tree *left, *right, *parent;
    long value;
};

static struct tree *kept[3];

static struct tree *grow(int depth, struct tree *parent) {
    if (!depth)
        return NULL;
    struct tree *tree = malloc(sizeof *tree);
    *tree = (struct tree){grow(depth - 1, tree), grow(depth - 1, tree), parent, rand() % 100};
    return tree;
}

static long sum(const struct tree *tree) {
    return tree ? tree->value + sum(tree->left) + sum(tree->right) : 0;
}

int main(void) {
    uintptr_t hidden = ~(uintptr_t)grow(2, NULL);
    for (int round = 0; round < 12; round++) {
        kept[round % 3] = grow(5, NULL);
        grow(4, kept[0]);
        size_t freed = sim_collect();
        printf("%zu freed; %ld and %ld\n", freed, sum(kept[0]), sum((struct tree *)~hidden));
    }
    return 0;
}
