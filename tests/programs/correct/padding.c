/* Padding is never written, and is copied, passed, returned and written out all the same. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct small {
    char tag;
    int value;
};
struct mixed {
    short kind;
    double weight;
};
struct record {
    char tag;
    long id;
    char name[13];
    int age;
    char grade;
};

static struct small make_small(int value) {
    struct small made;
    made.tag = 's';
    made.value = value;
    return made;
}
static struct mixed make_mixed(void) {
    struct mixed made;
    made.kind = 2;
    made.weight = 1.5;
    return made;
}
static int sum(struct small small, struct mixed mixed, struct record record) {
    return small.tag == 's' && record.grade == 'A' ? small.value + mixed.kind + record.age : 0;
}

int main(void) {
    struct record record;
    struct record *copy = malloc(sizeof *copy);
    record.tag = 1;
    record.id = 2;
    record.age = 20;
    record.grade = 'A';
    strcpy(record.name, "Ada");
    *copy = record;
    printf("%d\n", sum(make_small(3), make_mixed(), *copy));

    FILE *file = tmpfile();
    fwrite(&record, sizeof record, 1, file);
    fwrite(copy, sizeof *copy, 1, file);
    fclose(file);
    int ends[2];
    if (pipe(ends) || write(ends[1], &record, sizeof record) < 0 ||
        read(ends[0], copy, sizeof *copy) < 0)
        return 1;
    printf("%s %d\n", copy->name, div(7, 2).rem);
    free(copy);
}
