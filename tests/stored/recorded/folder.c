/* Reads and changes a mounted folder, and uses files of its own. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

double mean;

static void list(const char *path) {
    DIR *folder = opendir(path);
    for (struct dirent *each; (each = readdir(folder));)
        printf("%s ", each->d_name);
    closedir(folder);
    puts("");
}

int main(void) {
    char *line = malloc(80);
    struct stat status;
    FILE *numbers = fopen("numbers.txt", "r");
    FILE *squares = fopen("data/squares.txt", "w+");
    for (int i = 0; fgets(line, 80, numbers); i++) {
        long number = strtol(line, NULL, 10);
        mean += (double)number / 8;
        fprintf(squares, "%ld\n", number * number); // WHEN i == 3
    }
    fclose(numbers); // BREAK
    printf("%ld bytes\n", ftell(squares));
    rewind(squares);
    for (long square; fscanf(squares, "%ld", &square) == 1;)
        printf("%ld ", square);
    fclose(squares);
    list(".");
    list("data");
    stat("data/words.txt", &status);
    printf("%ld %o %ld\n", (long)status.st_size, status.st_mode, (long)status.st_mtime);
    if (!fopen("missing.txt", "r"))
        printf("missing: %s\n", strerror(errno));
    int words = open("data/words.txt", O_RDWR);
    char *mapped = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, words, 0);
    printf("%.5s\n", mapped + 6);
    munmap(mapped, status.st_size);
    lseek(words, 0, SEEK_END);
    write(words, "delta\n", 6);
    close(words);
    printf("%d ", rename("data/words.txt", "moved.txt"));
    printf("%d ", unlink("numbers.txt"));
    printf("%d\n", mkdir("new", 0755));
    FILE *scratch = fopen("/tmp/scratch", "w+");
    FILE *moved = fopen("moved.txt", "r");
    while (fgets(line, 80, moved)) {
        fputs(line, scratch);
        mean += 0.25; // SAVE
    }
    fseek(scratch, 6, SEEK_SET);
    line[fread(line, 1, 79, scratch)] = 0;
    fputs(line, stdout);
    list(".");
    free(line);
    return 0;
}
