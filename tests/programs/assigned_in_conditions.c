// Each loop assigns to a variable in its top, which rotation copies, or in a short end, which it
// moves above the test.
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
    left = 0;
    while (next() != 3)
        left++;
    puts("counted");
    printf("%d\n", left);
    while ((found = next()) != 2)
        left = found;
    puts("kept");
    printf("%d\n", left);
    while (left < 50) {
        if (next() == 2)
            break;
        left += 7;
    }
    puts("broken");
    while (left < 99 && next() != 2)
        left += 3;
    puts("both");
    printf("%d\n", left);
retry:
    left = next();
    found = left + 10;
    if (left == 2)
        return 0;
    puts("retry");
    goto retry;
}
