// Stores through a MAP_SHARED file mapping reach the file, even after its descriptor is closed.
#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int main(void) {
    const char text[] = "frames and pages\n";
    int fd = open("note.txt", O_RDWR | O_CREAT | O_TRUNC, 0600);
    ssize_t size = write(fd, text, sizeof text - 1);
    char *view = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (view == MAP_FAILED) {
        perror("mmap");
        return 1;
    }
    for (int i = 0; i < size; i++)
        view[i] = toupper(view[i]);
    printf("msync %d\n", msync(view, size, MS_SYNC));
    printf("munmap %d\n", munmap(view, size));

    char line[32];
    FILE *file = fopen("note.txt", "r");
    if (fgets(line, sizeof line, file))
        fputs(line, stdout);
    fclose(file);
    return unlink("note.txt");
}
