// What stat tells, the errors of calls on folders, links, and streams on a fixed buffer.
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void show(const char *what, int result) {
    printf("%s: %d\n", what, result < 0 ? errno : 0);
}

int main(void) {
    struct stat status;
    umask(027);
    mkdir("outer", 0777);
    mkdir("outer/inner", 0777);
    int file = open("outer/inner/leaf", O_WRONLY | O_CREAT, 0666);
    write(file, "12345", 5);
    show("link", link("outer/inner/leaf", "outer/twin"));
    fstat(file, &status);
    printf("%o, %ld bytes, %d links\n", status.st_mode, (long)status.st_size, (int)status.st_nlink);
    show("not empty", rmdir("outer"));
    show("not a folder", chdir("outer/twin"));
    show("through a file", open("outer/twin/x", O_RDONLY));
    show("a folder", unlink("outer"));
    show("exists", mkdir("outer", 0777));
    show("into itself", rename("outer", "outer/inner/outer"));
    chdir("outer/inner");
    show("rename", rename("../../outer", "../../moved"));
    show("still here", stat("leaf", &status));
    chdir("../..");
    struct dirent **entries;
    int count = scandir("moved", &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        printf("%s %d\n", entries[i]->d_name, entries[i]->d_type == DT_DIR);
        free(entries[i]);
    }
    free((void *)entries);

    char buffer[12] = "7 8";
    int a = 0;
    int b = 0;
    FILE *stream = fmemopen(buffer, sizeof buffer, "r+");
    count = fscanf(stream, "%d %d", &a, &b);
    rewind(stream);
    fprintf(stream, "%d=%d", count, a * b);
    fclose(stream);
    puts(buffer);
    unlink("moved/inner/leaf");
    unlink("moved/twin");
    return rmdir("moved/inner") || rmdir("moved");
}
