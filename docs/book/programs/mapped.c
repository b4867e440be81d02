/* Changes a file through a private mapping, and then through a shared one. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static void change(int file, int kind, const char *name) {
    char *text = mmap(NULL, 4, PROT_READ | PROT_WRITE, kind, file, 0);
    text[0] = 'b';
    char in_file[5] = "";
    pread(file, in_file, 4, 0);
    printf("%-8s the mapping has %.4s, and the file has %s\n", name, text, in_file);
    munmap(text, 4);
}

int main(void) {
    int file = open("/tmp/word", O_RDWR | O_CREAT, 0600);
    write(file, "cake", 4);
    change(file, MAP_PRIVATE, "private:");
    change(file, MAP_SHARED, "shared:");
    return 0;
}
