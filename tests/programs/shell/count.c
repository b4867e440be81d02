// Counts the bytes of its input.
#include <stdio.h>

int main(void) {
    int bytes = 0;
    while (getchar() != EOF)
        bytes++;
    printf("%d\n", bytes);
    return 0;
}
