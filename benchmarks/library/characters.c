// Character output.
#include <stdio.h>

int main(void) {
    for (int i = 0; i < 30000000; i++)
        putchar(i % 61 ? 'a' + i % 26 : '\n');
}
