/* What the filters share: each reads the files that are named after its options, or else its input. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The name is NULL for standard input. Returns whether every file could be opened. */
static int for_each_input(char **names, void (*use)(FILE *file, const char *name)) {
    int is_whole = 1;
    if (!*names)
        use(stdin, NULL);
    for (; *names; names++) {
        if (!strcmp(*names, "-")) {
            use(stdin, *names);
            continue;
        }
        FILE *file = fopen(*names, "r");
        if (!file) {
            warn("%s", *names);
            is_whole = 0;
            continue;
        }
        use(file, *names);
        if (ferror(file)) {
            warn("%s", *names);
            is_whole = 0;
        }
        fclose(file);
    }
    return is_whole;
}

/* The next line without its newline, for the caller to free; or NULL at the end. */
static inline char *next_line(FILE *file) {
    char *line = NULL;
    size_t room = 0;
    if (getline(&line, &room, file) < 0) {
        free(line);
        return NULL;
    }
    line[strcspn(line, "\n")] = 0;
    return line;
}
