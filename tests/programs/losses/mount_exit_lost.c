// One large write, which the host may have no room for.
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
int main(void) {
    static char b[500000];
    int f = open("out", O_WRONLY | O_CREAT, 0644);
    printf("%ld\n", (long)write(f, b, sizeof b));
}
