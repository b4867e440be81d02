// Formatted input and character input.
#include <stdio.h>

int main(void) {
    long total = 0;
    int number = 0;
    while (scanf("%d", &number) == 1) { /* NOLINT: the conversion is the point */
        total += number;
        for (int byte = getchar(); byte != EOF && byte != '\n'; byte = getchar())
            total += byte;
    }
    printf("%ld\n", total);
}
