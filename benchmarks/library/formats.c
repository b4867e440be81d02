// Formatted output and input.
#include <stdio.h>

int main(void) {
    long total = 0;
    for (int i = 0; i < 1000000; i++) {
        char line[32];
        int number = 0;
        snprintf(line, sizeof line, "%d %s", i, "word");
        total += sscanf(line, "%d", &number) + number; /* NOLINT: the conversion is the point */
    }
    printf("%ld\n", total);
}
