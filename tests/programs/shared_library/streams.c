// Formats, streams in memory and wide characters, with the answers that glibc gives.
#define _GNU_SOURCE
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

static ssize_t shout(void *total, const char *data, size_t size) {
    printf("[%.*s]", (int)size, data);
    *(size_t *)total += size;
    return (ssize_t)size;
}

static void formats(void) {
    const char *odd = "%8p|%-7p|%*p|%#b|%08b|%qd|100%\n";
    printf(odd, NULL, NULL, 6, NULL, 5, 6, 1LL << 40);
    printf("%2$s %1$.2Lf %3$p\n", 1.5L, "two", NULL);
    printf("%.20g %a %Le\n", strtod("0.1", NULL), strtod("0x1.8p3", NULL),
           strtold("1e-4000", NULL));
    char text[32] = "one";
    char *same = text;
    sprintf(text, "%s two", same);
    printf("%s %d\n", text, snprintf(text + 20, 3, "%d", 12345));
}

static void in_memory(void) {
    char *grown;
    size_t size;
    FILE *file = open_memstream(&grown, &size);
    for (int i = 0; i < 400; i++)
        fprintf(file, "%d,", i);
    fflush(stdout);
    if (!fork()) {
        fputs("child", file);
        fclose(file);
        puts(grown + size - 9);
        exit(0);
    }
    wait(NULL);
    fclose(file);
    file = fmemopen(grown, size, "r");
    int total = 0;
    for (int number; fscanf(file, "%d,", &number) == 1;)
        total += number;
    printf("%zu %d %d\n", size, total, feof(file));
    fclose(file);
    free(grown);

    size_t shouted = 0;
    file = fopencookie(&shouted, "w", (cookie_io_functions_t){.write = shout});
    fprintf(file, "%s %d", "hey", 3);
    fclose(file);
    printf(" %zu\n", shouted);
}

static void wide(void) {
    setlocale(LC_ALL, "C.UTF-8");
    wchar_t text[40];
    wchar_t word[9];
    int number;
    swprintf(text, 40, L"%-4ls|%d %s", L"é", 12, "naïve");
    swscanf(text + 5, L"%d %ls", &number, word);
    char *odd = malloc(3);
    wchar_t *end;
    printf("%ls %d %zu", text, number, wcslen(word));
    printf(" %zu", mbstowcs(word, strcpy(odd, "ab"), 9));
    printf(" %g %ld\n", wcstod(L"2.5x", &end), wcstol(L"-ff", NULL, 16));
    free(odd);
}

static void odds_and_ends(void) {
    struct tm when = {0};
    strptime("on 2027-03-01 -05:30", "on %F %z", &when);
    printf("%d %d %ld\n", when.tm_year, when.tm_mon, when.tm_gmtoff);
    static char states[2][256];
    initstate(3, states[0], 32);
    printf("%ld ", random());
    initstate(3, states[1], 256);
    printf("%ld ", random());
    setstate(states[0]);
    printf("%ld\n", random());
    ungetc('x', stdin);
    fflush(stdout);
    printf("%c\n", getchar());
}

int main(void) {
    formats();
    in_memory();
    wide();
    odds_and_ends();
}
