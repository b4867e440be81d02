/* sort [-nru] FILE...: sorts lines, by their bytes or by the numbers that they start with. */
#include "inputs.h"

static char **lines;
static size_t line_count;
static int is_numeric, is_reversed, is_unique;

static void take(FILE *file, const char *name) {
    for (char *line; (line = next_line(file));) {
        char **longer = (char **)realloc((void *)lines, (line_count + 1) * sizeof *lines);
        if (!longer)
            err(2, "too many lines");
        lines = longer;
        lines[line_count++] = line;
    }
}

static int order(const void *first, const void *second) {
    const char *a = *(char *const *)(is_reversed ? second : first);
    const char *b = *(char *const *)(is_reversed ? first : second);
    if (!is_numeric)
        return strcmp(a, b);
    double difference = strtod(a, NULL) - strtod(b, NULL);
    if (difference < 0 || difference > 0)
        return difference < 0 ? -1 : 1;
    return is_unique ? 0 : strcmp(a, b);
}

int main(int count, char **words) {
    for (int option; (option = getopt(count, words, "nru")) != -1;) {
        if (option == '?')
            return 2;
        is_numeric |= option == 'n';
        is_reversed |= option == 'r';
        is_unique |= option == 'u';
    }
    if (!for_each_input(words + optind, take))
        return 2;
    qsort((void *)lines, line_count, sizeof *lines, order);
    for (size_t i = 0; i < line_count; i++) {
        if (!is_unique || !i || order((void *)&lines[i - 1], (void *)&lines[i]))
            puts(lines[i]);
    }
    return 0;
}
