/* A linked list, to watch while its pages move. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct stop {
    struct stop *next;
    char *name; /* points into this same block */
    int minutes;
    char notes[1400]; /* big enough that one stop lies across two pages */
};

struct stop *first;

int main(void) {
    const char *names[] = {"Harbour", "Market", "Library", "Hilltop"};
    struct stop *last = NULL;
    for (int i = 0; i < 4; i++) {
        struct stop *stop = calloc(1, sizeof *stop);
        stop->name = strcpy(stop->notes, names[i]);
        stop->minutes = 7 * i;
        if (last) last->next = stop;
        else first = stop;
        last = stop;
    }
    printf("the line ends at %s\n", last->name);
    for (struct stop *stop = first; stop; stop = stop->next)
        printf("%-8s %2d min%s\n", stop->name, stop->minutes, stop == last ? ", all change" : "");
    return 0;
}
