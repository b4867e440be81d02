/* wc [-lwc] FILE...: counts lines, words and bytes. Its columns are as wide as GNU's. */
#include <ctype.h>
#include <sys/stat.h>

#include "inputs.h"

enum { LINES, WORDS, BYTES, KINDS };
static const char letters[] = "lwc";
static int is_shown[KINDS];
static long totals[KINDS];
static int width = 1;

static void show(const long *counts, const char *name) {
    const char *gap = "";
    for (int kind = 0; kind < KINDS; kind++) {
        if (is_shown[kind]) {
            printf("%s%*ld", gap, width, counts[kind]);
            gap = " ";
        }
    }
    printf(name ? " %s\n" : "\n", name);
}

static void count_in(FILE *file, const char *name) {
    long counts[KINDS] = {0};
    int is_in_word = 0;
    unsigned char bytes[4096];
    for (long size; (size = read(fileno(file), bytes, sizeof bytes)) > 0;) {
        counts[BYTES] += size;
        for (long i = 0; i < size; i++) {
            counts[LINES] += bytes[i] == '\n';
            counts[WORDS] += !is_in_word && !isspace(bytes[i]);
            is_in_word = !isspace(bytes[i]);
        }
    }
    for (int kind = 0; kind < KINDS; kind++)
        totals[kind] += counts[kind];
    show(counts, name);
}

/* Enough for the size of all the files, or 7 if that cannot be known. */
static int width_for(char **names) {
    long size = 0;
    int least = 1;
    for (int i = 0; !i || (*names && names[i]); i++) {
        struct stat status;
        int is_there = !(*names ? stat(names[i], &status) : fstat(STDIN_FILENO, &status));
        if (is_there && S_ISREG(status.st_mode))
            size += status.st_size;
        else if (is_there)
            least = 7;
    }
    int digits = snprintf(NULL, 0, "%ld", size);
    return digits > least ? digits : least;
}

int main(int count, char **words) {
    for (int option; (option = getopt(count, words, letters)) != -1;) {
        if (option == '?')
            return 1;
        is_shown[strchr(letters, option) - letters] = 1;
    }
    int columns = is_shown[LINES] + is_shown[WORDS] + is_shown[BYTES];
    if (!columns)
        is_shown[LINES] = is_shown[WORDS] = is_shown[BYTES] = 1;
    if (columns != 1 || count - optind > 1)
        width = width_for(words + optind);
    int is_whole = for_each_input(words + optind, count_in);
    if (count - optind > 1)
        show(totals, "total");
    return !is_whole;
}
