// dup and dup2 send standard output to a file and bring it back, as a shell does.
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
    puts("before");
    fflush(stdout);
    int saved = dup(STDOUT_FILENO);
    int file = open("captured.txt", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    dup2(file, STDOUT_FILENO);
    close(file);
    for (int i = 0; i < 3; i++)
        printf("hidden %d\n", i);
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    puts("after");

    char line[32];
    FILE *captured = fopen("captured.txt", "r");
    while (fgets(line, sizeof line, captured))
        printf("file: %s", line);
    fclose(captured);
    return unlink("captured.txt");
}
