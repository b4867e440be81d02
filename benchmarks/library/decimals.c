// Floating point to text, and back.
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    double total = 0;
    for (int i = 0; i < 300000; i++) {
        char text[32];
        snprintf(text, sizeof text, "%f", i / 7.0);
        total += strtod(text, NULL);
    }
    printf("%.3f\n", total);
}
