/* head [-n LINES | -LINES] FILE...: prints the first lines of each file. */
#include <ctype.h>

#include "inputs.h"

static long wanted = 10;
static int has_titles;

static void show(FILE *file, const char *name) {
    static const char *gap = "";
    if (has_titles)
        printf("%s==> %s <==\n", gap, name);
    gap = "\n";
    char *line = NULL;
    size_t room = 0;
    ssize_t size;
    for (long i = 0; i < wanted && (size = getline(&line, &room, file)) > 0; i++)
        fwrite(line, 1, size, stdout);
    free(line);
}

static long number_in(const char *text) {
    char *end;
    long number = strtol(text, &end, 10);
    if (*end || !isdigit(*text))
        errx(1, "invalid number of lines: '%s'", text);
    return number;
}

int main(int count, char **words) {
    if (count > 1 && words[1][0] == '-' && isdigit(words[1][1])) {
        wanted = number_in(words[1] + 1);
        optind = 2;
    }
    for (int option; (option = getopt(count, words, "n:")) != -1;) {
        if (option != 'n')
            return 1;
        wanted = number_in(optarg);
    }
    has_titles = count - optind > 1;
    return !for_each_input(words + optind, show);
}
