/* LZ77 with a hash of recent positions, there and back. The size is the length of the text. */
#include "common.h"

enum { HASHES = 4096, WINDOW = 256, LONGEST = 99, MATCH = 128 };

static unsigned char *random_text(int size) {
    static const char *words[] = {"page ",   "move ", "guard ",  "the ",
                                  "escape ", "of ",   "region ", "a "};
    unsigned char *text = allocate(size + 16, 1);
    for (int at = 0; at < size;) {
        for (const char *letter = words[next() % 8]; *letter; letter++)
            text[at++] = *letter;
    }
    return text;
}

static int match_length(const unsigned char *text, int size, int from, int at) {
    if (from >= at || at - from >= WINDOW)
        return 0;
    int length = 0;
    while (at + length < size && length < LONGEST && text[from + length] == text[at + length])
        length++;
    return length;
}

/* A match is its length and its distance. Any other byte stands for itself. */
static int pack(const unsigned char *text, int size, unsigned char *packed) {
    static int recent[HASHES];
    int used = 0;
    for (int at = 0; at < size;) {
        int hash = (text[at] * 251 + text[at + 1] * 17 + text[at + 2]) % HASHES;
        int from = recent[hash];
        int length = match_length(text, size, from, at);
        recent[hash] = at;
        if (length) {
            packed[used++] = MATCH + length;
            packed[used++] = at - from;
            at += length;
        } else {
            packed[used++] = text[at++];
        }
    }
    return used;
}

static void unpack(const unsigned char *packed, int used, unsigned char *text) {
    int out = 0;
    for (int in = 0; in < used; in++) {
        if (packed[in] < MATCH) {
            text[out++] = packed[in];
            continue;
        }
        int end = out + packed[in] - MATCH;
        int distance = packed[++in];
        for (; out < end; out++)
            text[out] = text[out - distance];
    }
}

int main(int argc, char **argv) {
    int size = size_from(argc, argv, 2000);
    unsigned char *text = random_text(size);
    unsigned char *packed = allocate(size, 3);
    unsigned char *back = allocate(size, 1);
    sim_phase("kernel");
    int used = pack(text, size, packed);
    unpack(packed, used, back);
    int same = 0;
    for (int at = 0; at < size; at++)
        same += back[at] == text[at];
    printf("%d bytes to %d, and %d back\n", size, used, same);
    return 0;
}
