// system and popen run a shell, with pipes, redirection and the usual small commands.
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const commands[] = {
    "echo 10 pages > a; echo '9  frames' >> a; echo -n \"x $#\" > b; cat a b | wc; wc a b",
    "sort -n a | head -n 1 && grep -c s a; grep -oE '[a-f]+' < a | sort -ru | head -2",
    "false || echo $?; true && N='1  2'; echo $N \"$N\" \\$N *; ls; sleep 0.01",
    "nothing 2> /dev/null || echo $?; cat none 2>&1 | wc -l; exit 3",
};

int main(void) {
    char folder[] = "/tmp/shellXXXXXX";
    if (chdir(mkdtemp(folder)))
        return 1;
    for (int i = 0; i < 4; i++) {
        printf("status %d\n", WEXITSTATUS(system(commands[i])));
        fflush(stdout);
    }
    FILE *sorter = popen("/usr/bin/sort", "w");
    fputs("b\na\n", sorter);
    return pclose(sorter) || unlink("a") || unlink("b") || rmdir(folder);
}
