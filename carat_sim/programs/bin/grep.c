/* grep [-Ecinoqv] PATTERN FILE...: prints the lines that match. */
#include <limits.h>
#include <regex.h>

#include "inputs.h"

static regex_t pattern;
static char has[UCHAR_MAX + 1]; /* by an option's letter */
static int names_files, has_found;

static void show(const char *name, long number, const char *text, long length) {
    if (names_files)
        printf("%s:", name);
    if (has['n'])
        printf("%ld:", number);
    printf("%.*s\n", (int)length, text);
}

static void show_each_match(const char *name, long number, const char *line) {
    regmatch_t match;
    for (int flags = 0; *line && !regexec(&pattern, line, 1, &match, flags); flags = REG_NOTBOL) {
        if (match.rm_so < match.rm_eo)
            show(name, number, line + match.rm_so, match.rm_eo - match.rm_so);
        line += match.rm_eo ? match.rm_eo : 1;
    }
}

static void search(FILE *file, const char *name) {
    long matches = 0;
    long number = 1;
    for (char *line; (line = next_line(file)); number++) {
        int is_wanted = (regexec(&pattern, line, 0, NULL, 0) == 0) != has['v'];
        int is_shown = is_wanted && !has['c'] && !has['q'];
        if (is_shown && has['o'])
            show_each_match(name, number, line);
        else if (is_shown)
            show(name, number, line, (long)strlen(line));
        matches += is_wanted;
        free(line);
    }
    if (has['c'] && !has['q'])
        printf("%s%s%ld\n", names_files ? name : "", names_files ? ":" : "", matches);
    has_found |= matches > 0;
}

int main(int count, char **words) {
    for (int option; (option = getopt(count, words, "Ecinoqv")) != -1;)
        has[option] = 1;
    if (has['?'] || optind == count)
        errx(2, "usage: grep [-Ecinoqv] PATTERN [FILE]...");
    int flags = (has['E'] ? REG_EXTENDED : 0) | (has['i'] ? REG_ICASE : 0);
    if (regcomp(&pattern, words[optind], flags))
        errx(2, "'%s' is not a regular expression", words[optind]);
    names_files = count - optind > 2;
    return for_each_input(words + optind + 1, search) ? !has_found : 2;
}
