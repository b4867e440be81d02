/* Lab 4: three containers that work, but stop memory from moving. README.md explains it. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* No two items have the same id, and an id never changes. */
struct item { int id; };

/* A set of items. */

struct entry { struct item *item; struct entry *next; };
static struct entry *buckets[16];

static unsigned bucket_of(struct item *item) { return (uintptr_t)item / 16 % 16; }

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

/* A queue that can be taken from at either end: end 0 has the oldest item, end 1 the newest. */

struct node { struct item *item; uintptr_t link; /* previous XOR next */ };
static struct node *ends[2];

void queue_add(struct item *item) {
    struct node *node = malloc(sizeof *node);
    node->item = item;
    node->link = (uintptr_t)ends[1];
    if (ends[1]) ends[1]->link ^= (uintptr_t)node;
    else ends[0] = node;
    ends[1] = node;
}

/* The queue is not empty. */
struct item *queue_take(int end) {
    struct node *node = ends[end], *neighbour = (struct node *)node->link;
    struct item *item = node->item;
    if (neighbour) neighbour->link ^= (uintptr_t)node;
    else ends[!end] = NULL;
    ends[end] = neighbour;
    free(node);
    return item;
}

/* A stack that grows without limit. */

struct pair { struct item *item; long weight; };
static struct pair *pairs;
static int count, capacity;

void stack_push(struct item *item, long weight) {
    struct pair pair;
    pair.item = item;
    pair.weight = weight;
    if (count == capacity) pairs = realloc(pairs, (capacity = 2 * capacity + 2) * sizeof *pairs);
    pairs[count++] = pair;
}

/* The stack is not empty. */
struct item *stack_pop(long *weight) {
    *weight = pairs[--count].weight;
    return pairs[count].item;
}
