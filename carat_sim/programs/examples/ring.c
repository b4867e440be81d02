/* Three items in a ring, all in one page: the smallest move worth watching. */
#include <stdio.h>
#include <stdlib.h>

struct item {
    struct item *next;
    int value;
    char label[500];
};

struct item *head;

int main(void) {
    struct item *last = NULL;
    for (int i = 1; i <= 3; i++) {
        struct item *item = malloc(sizeof *item);
        item->value = 10 * i;
        if (last) last->next = item;
        else head = item;
        last = item;
    }
    last->next = head;
    puts("the ring is closed");
    for (int i = 0; i < 4; i++) {
        last = last->next;
        printf("%d\n", last->value);
    }
    return 0;
}
