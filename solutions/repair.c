#include <stdlib.h>

struct item { int id; };

struct entry { struct item *item; struct entry *next; };
static struct entry *buckets[16];

static unsigned bucket_of(struct item *item) { return (unsigned)item->id % 16; }

void set_add(struct item *item) {
    struct entry *entry = malloc(sizeof *entry);
    entry->item = item;
    entry->next = buckets[bucket_of(item)];
    buckets[bucket_of(item)] = entry;
}

int set_has(struct item *item) {
    for (struct entry *entry = buckets[bucket_of(item)]; entry; entry = entry->next)
        if (entry->item == item) return 1;
    return 0;
}

struct node { struct item *item; struct node *toward[2]; };
static struct node *ends[2];

void queue_add(struct item *item) {
    struct node *node = malloc(sizeof *node);
    node->item = item;
    node->toward[0] = ends[1];
    node->toward[1] = NULL;
    if (ends[1]) ends[1]->toward[1] = node;
    else ends[0] = node;
    ends[1] = node;
}

struct item *queue_take(int end) {
    struct node *node = ends[end], *neighbour = node->toward[!end];
    struct item *item = node->item;
    if (neighbour) neighbour->toward[end] = NULL;
    else ends[!end] = NULL;
    ends[end] = neighbour;
    free(node);
    return item;
}

struct pair { struct item *item; long weight; };
static struct pair *pairs;
static int count, capacity;

void stack_push(struct item *item, long weight) {
    if (count == capacity) {
        struct pair *larger = malloc((capacity = 2 * capacity + 2) * sizeof *pairs);
        for (int i = 0; i < count; i++) larger[i].item = pairs[i].item, larger[i].weight = pairs[i].weight;
        free(pairs);
        pairs = larger;
    }
    pairs[count].item = item;
    pairs[count++].weight = weight;
}

struct item *stack_pop(long *weight) {
    *weight = pairs[--count].weight;
    return pairs[count].item;
}
