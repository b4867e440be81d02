// expect: uninitialised at line 20
#include <stdio.h>

struct point {
    long x, y, z;
};

static struct point moved(struct point point) {
    point.x++;
    return point;
}

int main(void) {
    struct point start;
    start.x = start.y = 0;
#ifdef FIXED
    start.z = 0;
#endif
    struct point end = moved(start);
    if (end.z)
        puts("aloft");
}
