// A copy tool uses st_dev and st_ino to refuse copying a file onto itself.
#include <stdio.h>
#include <sys/stat.h>

static int same_file(const char *a, const char *b) {
    struct stat x, y;
    return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

int main(void) {
    fclose(fopen("source", "w"));
    fclose(fopen("target", "w"));
    const char *destinations[] = {"target", "./source", "absent"};
    for (int i = 0; i < 3; i++)
        printf("%s: %s\n", destinations[i],
               same_file("source", destinations[i]) ? "refused" : "copied");
    return remove("source") || remove("target");
}
