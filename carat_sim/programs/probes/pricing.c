/* workload:options, on either kind of array. Arguments: how many options; and flat or tree. */
#include <tree_array.h>

#include "../workloads/options.h"

static double price_flat(int count) {
    struct option *options = allocate(count, sizeof *options);
    for (int i = 0; i < count; i++)
        invent(&options[i]);
    sim_phase("kernel");
    double total = 0;
    for (int i = 0; i < count; i++)
        total += price(&options[i]);
    return total;
}

static double price_tree(int count) {
    tree_array *options = tree_new(count, sizeof(struct option));
    for (int i = 0; i < count; i++)
        invent(tree_at(options, i));
    sim_phase("kernel");
    tree_iterator iterator = tree_iterate(options, 0, 1);
    double total = 0;
    for (struct option *each = tree_next(&iterator); each; each = tree_next(&iterator))
        total += price(each);
    return total;
}

int main(int argc, char **argv) {
    int count = size_from(argc, argv, 300);
    printf("%.6g\n", argv[2][0] == 'f' ? price_flat(count) : price_tree(count));
    return 0;
}
