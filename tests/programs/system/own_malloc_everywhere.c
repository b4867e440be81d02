// getline, asprintf and a memory stream all give out blocks from the program's own malloc.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Alignas(16) char arena[1 << 17];
static size_t used;
static volatile int foreign;

void *malloc(size_t size) {
    size_t *block = (size_t *)(arena + used);
    used += (size + 31) / 16 * 16;
    block[0] = size;
    block[1] = 0xB10C;
    return block + 2;
}

void free(void *block) {
    foreign += block && ((size_t *)block)[-1] != 0xB10C;
}

void *calloc(size_t count, size_t size) {
    void *volatile block = malloc(count * size);
    return block;
}

void *realloc(void *old, size_t size) {
    size_t had = old ? ((size_t *)old)[-2] : 0;
    return memcpy(malloc(size), old ? old : arena, had < size ? had : size);
}

int main(void) {
    char *texts[4] = {0};
    size_t size = 0;
    asprintf(&texts[0], "%0150d\nsecond\n", 1);
    FILE *stream = fmemopen(texts[0], strlen(texts[0]), "r");
    printf("%ld", (long)getline(&texts[1], &size, stream));
    printf(" %ld\n", (long)getline(&texts[1], &size, stream));
    fclose(stream);
    stream = open_memstream(&texts[2], &size);
    fprintf(stream, "%s and third", texts[3] = strndup(texts[1], 6));
    fclose(stream);
    puts(texts[2]);
    for (int i = 0; i < 4; i++)
        free(texts[i]);
    printf("%d were not mine\n", foreign);
    return 0;
}
