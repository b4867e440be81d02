/* Pointers that stray outside their objects, or that find one object from another. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define container_of(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

struct link {
    struct link *next;
};
struct task {
    int id;
    char name[8];
    struct link link;
};
struct old_style {
    int length;
    char text[1];
};
struct matrix {
    int cells[2][3];
    int rows;
};

static long *one_based;
static char *middle;
static uintptr_t hidden;

int main(void) {
    struct task *task = calloc(1, sizeof *task);
    task->id = 7;
    printf("%d %d\n", container_of(&task->link, struct task, link)->id,
           container_of(task->name, struct task, name)->id);
    free(task);

    one_based = malloc(3 * sizeof(long));
    one_based -= 1;
    for (int i = 1; i <= 3; i++)
        one_based[i] = i;
    middle = malloc(10);
    middle += 5;
    hidden = ~(uintptr_t)calloc(1, 8);
    printf("%ld %d\n", one_based[3], *(int *)~hidden);

    struct old_style *string = malloc(sizeof *string + 8);
    strcpy(string->text, "longer");
    printf("%c\n", string->text[5]);
    free(string);

    struct matrix matrix = {.rows = 2};
    int *flat = matrix.cells[0];
    for (int i = 0; i < 6; i++)
        flat[i] = i;
    struct task full = {1, "12345678"};
    printf("%d %.8s\n", matrix.cells[1][2], full.name);
}
