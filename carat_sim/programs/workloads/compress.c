/* LZ77 with a hash of recent positions, there and back. The size is the length of the text. */
#include "common.h"

static const char *words[] = {"page ", "move ", "guard ", "the ", "escape ", "of ", "region ", "a "};
static int recent[4096];

int main(int argc, char **argv) {
    int size = SIZE(2000), packed_size = 0, same = 0;
    unsigned char *text = calloc(size + 16, 1), *packed = malloc(3 * size), *back = malloc(size);
    for (int at = 0; at < size;)
        for (const char *word = words[next() % 8]; *word;) text[at++] = *word++;
    for (int at = 0, length; at < size; at += length ? length : 1) {
        int *seen = &recent[(text[at] * 251 + text[at + 1] * 17 + text[at + 2]) % 4096], from = *seen;
        *seen = at, length = 0;
        while (from < at && at - from < 256 && at + length < size && length < 99 && text[from + length] == text[at + length]) length++;
        if (length) packed[packed_size++] = 128 + length, packed[packed_size++] = at - from;
        else packed[packed_size++] = text[at];
    }
    for (int in = 0, out = 0; in < packed_size; in++) {
        if (packed[in] < 128) back[out++] = packed[in];
        else for (int length = packed[in++] - 128; length; length--, out++) back[out] = back[out - packed[in]];
    }
    for (int at = 0; at < size; at++) same += back[at] == text[at];
    printf("%d bytes to %d, and %d back\n", size, packed_size, same);
    return 0;
}
