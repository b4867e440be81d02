/* A union's short member leaves the rest of it unwritten. So does filling part of an array. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

union value {
    char letter;
    int number;
    double real;
    long words[2];
};
struct token {
    int kind;
    union value value;
};

static union value same(union value value) {
    return value;
}
static int by_kind(const void *one, const void *other) {
    return ((const struct token *)one)->kind - ((const struct token *)other)->kind;
}
static void swap_bytes(char *one, char *other, size_t size) {
    for (size_t i = 0; i < size; i++) {
        char kept = one[i];
        one[i] = other[i];
        other[i] = kept;
    }
}

int main(void) {
    struct token tokens[3];
    tokens[0].kind = 2;
    tokens[0].value.letter = 'x';
    tokens[1].kind = 1;
    tokens[1].value.number = 5;
    tokens[2].kind = 0;
    qsort(tokens, 3, sizeof *tokens, by_kind);
    swap_bytes((char *)tokens, (char *)(tokens + 2), sizeof *tokens);
    printf("%c %d\n", same(tokens[0].value).letter, tokens[1].value.number);

    int *part = malloc(64);
    int whole[16];
    part[0] = 4;
    memcpy(whole, part, sizeof whole);
    void *larger = realloc(part, 4096);
    if (!larger)
        abort();
    part = larger;
    memmove(part + 1, part, 60);
    printf("%d %d\n", whole[0], part[1]);
    free(part);
}
