// expect: use-after-return at line 23
#include <stdlib.h>

struct node {
    struct node *next;
    int value;
};

static void push(struct node **list, struct node *room) {
#ifdef FIXED
    *room = (struct node){*list, 5};
    *list = room;
#else
    struct node node = {*list, 5};
    *list = &node;
#endif
}

int main(void) {
    struct node room;
    struct node *list = NULL;
    push(&list, &room);
    int value = list->value;
    return value == 12345;
}
