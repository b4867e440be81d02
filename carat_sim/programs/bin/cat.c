/* cat FILE...: copies files to its output. */
#include "inputs.h"

static void copy(FILE *file, const char *name) {
    char bytes[4096];
    ssize_t size;
    while ((size = read(fileno(file), bytes, sizeof bytes)) > 0) {
        if (write(STDOUT_FILENO, bytes, size) != size)
            err(1, "write error");
    }
    if (size < 0)
        err(1, "%s", name ? name : "-");
}

int main(int count, char **words) {
    if (getopt(count, words, "") != -1)
        return 1;
    return !for_each_input(words + optind, copy);
}
