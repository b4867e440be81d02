/* A parent fills 256 pages and forks. The argument says how many of them the child then writes. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 256 };

static char data[PAGES][PAGE] __attribute__((aligned(PAGE)));

int main(int argc, char **argv) {
    long written = strtol(argv[1], NULL, 10);
    memset(data, 1, sizeof data);
    if (fork() == 0) {
        for (long page = 0; page < written; page++)
            data[page][0] = 2;
        _exit(0);
    }
    wait(NULL);
    return 0;
}
