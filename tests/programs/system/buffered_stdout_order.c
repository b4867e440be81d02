// With full buffering asked for, write overtakes printf until the stream is flushed.
#include <stdio.h>
#include <unistd.h>

int main(void) {
    static char buffer[BUFSIZ];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    printf("library, first\n");
    if (write(STDOUT_FILENO, "system call, second\n", 20) != 20)
        return 1;
    fflush(stdout);
    if (write(STDOUT_FILENO, "system call, third\n", 19) != 19)
        return 1;
    return 0;
}
