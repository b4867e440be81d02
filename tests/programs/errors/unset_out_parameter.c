// expect: uninitialised at line 19
#include <stdio.h>

static int look_up(int page, int *frame) {
    if (page != 1)
        return 0;
    *frame = 9;
    return 1;
}

int main(void) {
    int frame;
#ifdef FIXED
    if (!look_up(2, &frame))
        frame = -1;
#else
    look_up(2, &frame);
#endif
    switch (frame) {
    case 9:
        puts("nine");
    }
}
