/* Under --backend segments --memory 1M, free memory lies in holes until the kernel compacts it. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { SMALL = 96 << 10, LARGE = 320 << 10, COUNT = 8 };

static char *segment(size_t size, char letter) {
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start == MAP_FAILED ? NULL : memset(start, letter, size);
}

int main(void) {
    char *small[COUNT];
    for (int i = 0; i < COUNT; i++)
        small[i] = segment(SMALL, (char)('a' + i));
    for (int i = 0; i < COUNT; i += 2)
        munmap(small[i], SMALL);
    char *large = segment(LARGE, 'z'); /* there is room enough, but in no one hole */
    printf("%c %c %c\n", small[1][0], small[COUNT - 1][0], large ? large[LARGE - 1] : '?');
    return 0;
}
