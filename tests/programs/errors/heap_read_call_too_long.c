// expect: out-of-bounds at line 13
#include <stdlib.h>
#include <unistd.h>

int main(void) {
    int ends[2];
    char *word = malloc(8);
    if (pipe(ends) || write(ends[1], "twelve bytes", 12) != 12)
        return 1;
#ifdef FIXED
    long got = read(ends[0], word, 8);
#else
    long got = read(ends[0], word, 12);
#endif
    free(word);
    return got < 0;
}
