/* Random updates to a table. Arguments: flat or tree; its words; and how many updates. */
#include <stdio.h>
#include <stdlib.h>
#include <tree_array.h>

int main(int argc, char **argv) {
    size_t count = argc > 2 ? atol(argv[2]) : 20000, updates = argc > 3 ? atol(argv[3]) : 300;
    unsigned long *flat = argc > 1 && argv[1][0] == 'f' ? calloc(count, sizeof *flat) : NULL;
    tree_array *tree = flat ? NULL : tree_new(count, sizeof *flat);
    unsigned long random = 1, sum = 0;
    while (updates--) {
        random = random * 6364136223846793005 + 1442695040888963407;
        size_t index = (random >> 33) % count;
        sum += *(flat ? flat + index : (unsigned long *)tree_at(tree, index)) ^= random;
    }
    printf("%lx\n", sum);
    if (tree) tree_free(tree);
    free(flat);
    return 0;
}
