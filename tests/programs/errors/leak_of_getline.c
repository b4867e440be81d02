// expect: leak at line 11
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    FILE *file = tmpfile();
    fputs("line\n", file);
    rewind(file);
    char *line = NULL;
    size_t size = 0;
    long length = getline(&line, &size, file);
    fclose(file);
#ifdef FIXED
    free(line);
#endif
    return length != 5;
}
