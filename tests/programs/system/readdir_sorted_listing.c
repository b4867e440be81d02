// opendir and readdir list a folder that the program made; the names are sorted for printing.
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static int by_name(const void *a, const void *b) {
    return strcmp(a, b);
}

int main(void) {
    char names[8][256], path[300];
    int count = 0;
    mkdir("shelf", 0700);
    const char *files[] = {"shelf/pear", "shelf/apple", "shelf/fig"};
    for (int i = 0; i < 3; i++)
        fclose(fopen(files[i], "w"));
    DIR *folder = opendir("shelf");
    for (struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            strcpy(names[count++], entry->d_name);
    closedir(folder);
    qsort(names, count, sizeof names[0], by_name);
    for (int i = 0; i < count; i++) {
        sprintf(path, "shelf/%.255s", names[i]);
        printf("%s removed: %d\n", names[i], remove(path) == 0);
    }
    return remove("shelf");
}
