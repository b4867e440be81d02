// open_memstream collects printed text in a growing heap buffer.
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    fputs("frames:", stream);
    fflush(stream);
    printf("%zu bytes: %s\n", length, text);
    for (int i = 0; i < 100; i++)
        fprintf(stream, " %d", i * 4096);
    fclose(stream);
    printf("%zu bytes, ending %s\n", length, text + length - 13);
    free(text);
    return 0;
}
