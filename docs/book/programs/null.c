/* Wrong on purpose: it reads through a null pointer. */
#include <stdio.h>

struct point {
    int x, y;
};

int main(void) {
    struct point *point = NULL;
    printf("%d\n", point->y);
    return 0;
}
