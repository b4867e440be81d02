/* <string.h> and <ctype.h>, with results that point into their arguments. */
#define _GNU_SOURCE
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static int sign(int n) { return (n > 0) - (n < 0); }

int main(void) {
    char *volatile text = strdup("alpha, beta;;gamma"), *rest, buffer[400], other[400];
    printf("%zu %zu %zu %zu\n", strlen(text), strnlen(text, 3), strspn(text, "ahlp"), strcspn(text, ";^]"));
    printf("%s|%s|%s|%s\n", strchr(text, ','), strrchr(text, ';'), strstr(text, "beta"), strpbrk(text, "-tb"));
    printf("%d %d %td\n", !strchr(text, 'z'), !strstr(text, "delta"), strchr(text, 0) - text);
    printf("%s|%s\n", (char *)memchr(text, 'g', 99), (char *)memmem(text, 18, ";;", 2));
    printf("%d %d %d ", sign(strcmp(text, "alpha")), sign(strncmp(text, "alphx", 4)), sign(strcmp(text, "b")));
    printf("%d %d\n", sign(strcasecmp(text, "ALPHA, BETA;;GAMMA")), sign(memcmp(text, "al\xff", 3)));
    memset(buffer, 'x', 399), buffer[399] = 0;
    strcpy(other, buffer)[300] = 'y';
    printf("%d %d\n", sign(strcmp(buffer, other)), strncmp(buffer, other, 300));
    strncpy(buffer, text + 13, 8);
    printf("%s %d %c\n", buffer, buffer[7], buffer[8]);
    printf("%s\n", strncat(strcat(buffer, "+"), text, 5));
    printf("%td %zu %s\n", stpcpy(other, text + 13) - other, strlcpy(buffer, text, 4), buffer);
    rest = strndup(text, 13);
    for (char *field; (field = strsep(&rest, ",;"));) printf("[%s]", field);
    for (char *word = strtok_r(text, " ,;", &rest); word; word = strtok_r(NULL, " ,;", &rest)) printf("<%s>", word);
    int (*classes[])(int) = {isalnum, isalpha, isblank, iscntrl, isdigit, isgraph, islower, isprint, ispunct, isspace, isupper, isxdigit};
    for (int i = 0; i < 12; i++) {
        int sum = 0;
        for (int c = -1; c < 256; c++) sum += classes[i](c) ? toupper(c) + 2 * tolower(c) : 0;
        printf(" %d", sum);
    }
    puts("");
}
