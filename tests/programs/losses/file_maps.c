// Maps each page of a file apart. Its time must be linear in its argument.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
int main(int c, char **v) {
    long n = c > 1 ? atoi(v[1]) : 1600;
    int f = open("f", O_RDWR | O_CREAT, 0600);
    ftruncate(f, 4096 * n);
    for (long i = 0; i < n; i++)
        *(char *)mmap(0, 4096, 3, MAP_SHARED, f, 4096 * i) = 1;
    unlink("f");
    puts("done");
}
