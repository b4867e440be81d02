/* Watch an address change: %p is the one way to see it that does not pin it. */
#include <carat_sim.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
    char *text = strdup("still here");
    for (int i = 0; i < 3; i++) {
        printf("%p: %s\n", (void *)text, text);
        sim_move(text);
    }
    free(text);
    return 0;
}
