// expect: use-after-free at line 15
#include <stdlib.h>

struct tree {
    long key, height;
    struct tree *left;
};

static void destroy(struct tree *tree) {
    if (!tree)
        return;
#ifndef FIXED
    free(tree);
#endif
    destroy(tree->left);
#ifdef FIXED
    free(tree);
#endif
}

int main(void) {
    destroy(calloc(1, sizeof(struct tree)));
}
