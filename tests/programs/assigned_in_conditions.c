// Rotation copies the top of each of these loops, which assigns to a variable.
#include <stdio.h>

static int next(void) {
    static int count;
    return ++count % 4;
}

int main(void) {
    int left = 3;
    int found = 9;
    int unused = 9;
    while (left-- > 0) {
        puts("down");
    }
    while (unused = next(), (found = next()) != 0) {
        puts("found");
    }
    while ((found = left + 1) > 0) {
        puts("never");
    }
    puts("skipped");
    for (;;) {
        found = next();
        left = found * 2;
        unused = 5;
        if (found == 3)
            break;
        puts("again");
    }
retry:
    left = next();
    found = left + 10;
    if (left == 2)
        return 0;
    puts("retry");
    goto retry;
}
