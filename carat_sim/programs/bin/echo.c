/* echo [-n] WORD...: prints its arguments. */
#include <stdio.h>
#include <string.h>

int main(int count, char **words) {
    int has_newline = count < 2 || strcmp(words[1], "-n") != 0;
    for (int i = has_newline ? 1 : 2; i < count; i++)
        printf(i + 1 < count ? "%s " : "%s", words[i]);
    if (has_newline)
        putchar('\n');
    return 0;
}
