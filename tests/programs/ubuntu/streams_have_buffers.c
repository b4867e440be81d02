// Output to a pipe waits in a buffer, and input from a file is read ahead.
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
    char line[5000];
    printf("printed first\n");
    write(STDOUT_FILENO, "written second\n", 15);
    if (!fork()) {
        printf("lost\n");
        _exit(0);
    }
    wait(NULL);

    FILE *file = tmpfile();
    memset(line, 'x', sizeof line);
    fputs("one\ntwo\n", file);
    printf("%ld ", (long)lseek(fileno(file), 0, SEEK_CUR));
    fwrite(line, 1, sizeof line, file);
    printf("%ld %ld ", (long)lseek(fileno(file), 0, SEEK_CUR), ftell(file));
    rewind(file);
    fgets(line, sizeof line, file);
    printf("%ld %ld ", (long)lseek(fileno(file), 0, SEEK_CUR), ftell(file));
    fflush(file);
    printf("%ld\n", (long)lseek(fileno(file), 0, SEEK_CUR));
    fputs("TWO", file);
    rewind(file);
    printf("%.8s", fread(line, 1, 8, file) ? line : "");
}
