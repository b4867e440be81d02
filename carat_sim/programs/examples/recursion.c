/* Deep recursion: failed call guards grow the stack, and move it. Takes the depth. */
#include <stdio.h>
#include <stdlib.h>

struct step { const struct step *outer; int number; };

__attribute__((noinline)) static long descend(const struct step *outer, int depth) {
    struct step here = {outer, outer ? outer->number + 1 : 1};
    if (here.number < depth) return descend(&here, depth) + here.number % 2;
    long sum = 0;
    for (const struct step *each = &here; each; each = each->outer) sum += each->number;
    return sum;
}

int main(int argc, char **argv) {
    printf("%ld\n", descend(NULL, argc > 1 ? atoi(argv[1]) : 2000));
    return 0;
}
