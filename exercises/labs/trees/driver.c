/* Its arguments come in threes: set INDEX VALUE, fill FIRST END, get INDEX 0, or sum FIRST END. */
#include <stdio.h>
#include <stdlib.h>

void array_set(long, long);
long array_get(long), array_sum(long, long);

int main(int argc, char **argv) {
    for (int at = 1; at < argc; at += 3) {
        long a = atol(argv[at + 1]), b = atol(argv[at + 2]);
        if (argv[at][0] == 'g') printf("%ld\n", array_get(a));
        else if (argv[at][0] == 'f') while (a < b) array_set(a++, 1);
        else if (argv[at][1] == 'e') array_set(a, b);
        else printf("%ld\n", array_sum(a, b));
    }
}
