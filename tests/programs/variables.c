/* A variable of each kind, for the debugger's tests. gdb was asked about the marked line. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum place { HOME, AWAY = 7, LOST = -2 };
typedef unsigned short year_t;

struct book {
    struct book *next;
    year_t year;
    int shelf : 5;
    unsigned is_lent : 1;
    enum place place;
    const char *title;
    union {
        float price;
        unsigned char bytes[4];
    };
    int (*rate)(int);
};

int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
static double third = 1.0 / 3;

static int twice(int n) {
    return 2 * n;
}

static long survey(struct book *first, int count) {
    static int surveys = 4;
    char name[8] = "tab\t";
    bool is_odd = count % 2;
    long squares[count];
    long total = 0;
    for (int i = 0; i < count; i++) {
        int total = i * i;
        squares[i] = total + first->rate(i); /* marked */
    }
    surveys += is_odd + name[0];
    return total + squares[count - 1] + surveys;
}

int main(void) {
    struct book *shelf = NULL;
    for (int i = 0; i < 3; i++) {
        struct book *book = calloc(1, sizeof *book);
        *book = (struct book){shelf, 1900 + i, -3 * i, 1, i ? AWAY : LOST, "odd", {1.5F}, twice};
        shelf = book;
    }
    long result = survey(shelf, 5);
    shelf->year++;
    free(shelf->next);
    return (int)(result + third) + grid[1][1] + shelf->year == 0;
}
