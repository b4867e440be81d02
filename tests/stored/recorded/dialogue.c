/* Prints in several ways, reads what is typed, and draws random numbers. */
#define _GNU_SOURCE
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct entry {
    struct entry *next;
    char *name;
    double score;
};

double mean;

static int by_value(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

int main(int argc, char **argv) {
    struct entry *head = NULL;
    char line[64];
    char word[32];
    int count = 0;
    int draws[12];
    printf("%d arguments, the last %s\nHow many? ", argc, argv[argc - 1]);
    if (scanf("%d", &count) != 1 || getchar() != '\n')
        return 1;
    srand(count);
    for (int i = 0; i < count && fgets(line, sizeof line, stdin); i++) {
        struct entry *entry = malloc(sizeof *entry);
        sscanf(line, "%31s %lf", word, &entry->score);
        word[0] = (char)toupper(word[0]);
        entry->name = strdup(word); // BREAK
        entry->next = head;
        head = entry;
        mean += entry->score / count;
        fprintf(stderr, "read %zu bytes\n", strlen(line));
    }
    for (int i = 0; i < 12; i++)
        draws[i] = rand() % 1000;
    qsort(draws, 12, sizeof *draws, by_value);
    for (int i = 0; i < 12; i++)
        printf("%4d%c", draws[i], i % 6 == 5 ? '\n' : ','); // WHEN i == 7
    printf("%ld %.6f\n", random(), drand48());
    while (head) {
        struct entry *next = head->next;
        char *text;
        asprintf(&text, "%-8s|%8.3f|%g|%#x", head->name, head->score, sqrt(head->score), count);
        puts(text);
        mean *= 1.5;
        free(text);
        free(head->name);
        free(head); // SAVE
        head = next;
    }
    char *rest = NULL;
    size_t room = 0;
    while (getline(&rest, &room, stdin) > 0)
        fputs(rest, stdout);
    free(rest);
    putchar('\n');
    return count;
}
