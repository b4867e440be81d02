/* Three ways to use pages. The argument is loop, hot or phases. */
#include <stdio.h>

enum { PAGES = 96, WORDS = 512 };

static long pages[PAGES][WORDS] __attribute__((aligned(4096)));
static unsigned state = 1;

static int below(int limit) {
    state = state * 1103515245 + 12345;
    return (int)(state >> 16) % limit;
}

static void loop(void) {
    for (int round = 0; round < 12; round++)
        for (int page = 0; page < 32; page++)
            pages[page][round]++;
}

static void hot(void) {
    for (int round = 0; round < 8; round++) {
        for (int i = 0; i < 60; i++)
            pages[below(16)][i]++;
        for (int page = 16 + round % 2 * 40; page < 56 + round % 2 * 40; page++)
            pages[page][round]++;
    }
}

static void phases(void) {
    for (int phase = 0; phase < 6; phase++)
        for (int i = 0; i < 150; i++)
            pages[i % 8 ? phase * 15 + below(15) : below(PAGES)][i]++;
}

int main(int argc, char **argv) {
    if (argv[1][0] == 'l')
        loop();
    else if (argv[1][0] == 'h')
        hot();
    else
        phases();
    printf("%ld\n", pages[0][0] + pages[20][1]);
}
