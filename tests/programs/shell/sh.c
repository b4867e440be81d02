// A small shell: each line is commands joined by |, and each command may have < and >.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void become(char *command) {
    char *words[16] = {0};
    int count = 0;
    for (char *word = strtok(command, " \n"); word && count < 15; word = strtok(NULL, " \n")) {
        int is_output = *word == '>';
        if (is_output || *word == '<') {
            const char *name = strtok(NULL, " \n");
            dup2(open(name ? name : "", is_output ? O_WRONLY | O_CREAT : O_RDONLY, 0600),
                 is_output);
        } else {
            words[count++] = word;
        }
    }
    if (count)
        execvp(words[0], words);
    _exit(127);
}

static void run(char *line) {
    int ends[2];
    char *rest = strchr(line, '|');
    if (!rest || pipe(ends))
        become(line);
    *rest++ = 0;
    int is_first = !fork();
    dup2(ends[is_first], is_first);
    close(ends[0]);
    close(ends[1]);
    if (is_first)
        become(line);
    run(rest);
}

int main(void) {
    char line[200];
    while (fgets(line, sizeof line, stdin)) {
        int status = 0;
        if (!fork())
            run(line);
        wait(&status);
        printf("status %d\n", WEXITSTATUS(status));
        fflush(stdout);
    }
    return 0;
}
