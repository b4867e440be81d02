// A conservative collector spills registers with setjmp and scans the stack for its live blocks.
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

static void *blocks[3];
static int marked[3], count;
static char *stack_bottom;

__attribute__((noinline)) static int *allocate(int value) {
    int *p = malloc(sizeof *p);
    *p = value;
    return blocks[count++] = p;
}

__attribute__((noinline)) static void scan(void) {
    void *volatile top = NULL;
    void *volatile *volatile word = &top;
    for (; (char *)word < stack_bottom; word++)
        for (int i = 0; i < count; i++)
            if (*word == blocks[i])
                marked[i] = 1;
}

__attribute__((noinline)) static void collect(void) {
    jmp_buf registers;
    if (setjmp(registers) == 0)
        scan();
}

__attribute__((noinline)) static void mutate(void) {
    int *a = allocate(1), *b = allocate(2), *c = allocate(3);
    collect();
    printf("in use: %d %d %d\n", *a, *b, *c);
}

int main(void) {
    char anchor;
    stack_bottom = &anchor;
    mutate();
    for (int i = 0; i < count; i++)
        printf("block %d %s\n", i, marked[i] ? "kept" : "LOST");
    stack_bottom = NULL;
    return 0;
}
