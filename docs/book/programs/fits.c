/* Makes three holes between blocks that stay, and shows which one each new block goes in. */
#include <stdio.h>
#include <stdlib.h>

static char *holes[3], *walls[3];

int main(void) {
    const size_t sizes[] = {200, 56, 120};
    for (int i = 0; i < 3; i++) {
        holes[i] = malloc(sizes[i]);
        walls[i] = malloc(8);
        printf("%3zu bytes at %p\n", sizes[i], (void *)holes[i]);
    }
    for (int i = 0; i < 3; i++)
        free(holes[i]);
    printf("all three are freed\n");
    holes[0] = malloc(40);
    printf(" 40 bytes at %p\n", (void *)holes[0]);
    holes[1] = malloc(200);
    printf("200 bytes at %p\n", (void *)holes[1]);
    return 0;
}
