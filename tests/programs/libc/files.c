/* Streams and descriptors over the same files. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
    FILE *file = fopen("notes.txt", "w+");
    fprintf(file, "first %d\nsecond line\nlast", 12);
    printf("%ld\n", ftell(file));
    rewind(file);
    int number, matched = fscanf(file, "first %d ", &number);
    char *line = NULL, bytes[16] = "";
    size_t size = 0;
    for (ssize_t n; (n = getline(&line, &size, file)) > 0;) printf("%zd <%s>\n", n, line);
    printf("%d %d %d\n", matched, number, !!feof(file));
    fseek(file, -4, SEEK_END);
    fputs("LA", file);
    fclose(file);
    file = fopen("notes.txt", "a");
    fwrite("!?", 1, 2, file);
    printf("%d ", fgetc(file));
    printf("%d\n", !!ferror(file));
    fclose(file);
    printf("%d\n", rename("notes.txt", "kept.txt"));
    int descriptor = open("kept.txt", O_RDONLY);
    lseek(descriptor, -6, SEEK_END);
    printf("%zd %s\n", read(descriptor, bytes, 15), bytes);
    close(descriptor);
    file = fopen("notes.txt", "r");
    printf("%d %d ", file == NULL, errno == ENOENT);
    printf("%d ", fopen("missing/file", "w") == NULL);
    printf("%d\n", remove("kept.txt"));
    file = tmpfile();
    fwrite(&number, sizeof number, 1, file);
    rewind(file);
    printf("%zu\n", fread(bytes, 3, 5, file));
}
