/* A key-value store: a skip list of 8-byte keys, with 128-byte values in another domain.
 * Arguments: how many keys; and the percentage of operations that are reads. */
#include <string.h>

#include "../workloads/common.h"

enum { LEVELS = 16, VALUE = 128, OPERATIONS = 5000 };

struct node {
    long key;
    TOAST(HOST) char *value;
    struct node *next[LEVELS];
};

static struct node head;

static struct node *find_or_add(long key) {
    struct node *before[LEVELS];
    struct node *node = &head;
    for (int level = LEVELS - 1; level >= 0; level--) {
        while (node->next[level] && node->next[level]->key < key)
            node = node->next[level];
        before[level] = node;
    }
    if (node->next[0] && node->next[0]->key == key)
        return node->next[0];
    struct node *added = allocate(1, sizeof *added);
    added->key = key;
    int height = 1 + __builtin_ctz(next() | 1 << (LEVELS - 1));
    for (int level = 0; level < height; level++) {
        added->next[level] = before[level]->next[level];
        before[level]->next[level] = added;
    }
    return added;
}

int main(int argc, char **argv) {
    int keys = size_from(argc, argv, 100);
    long reads = strtol(argv[2], NULL, 10);
    char *volatile value = allocate(1, VALUE); /* so that the compiler keeps every copy */
    TOAST(HOST) char *first_values = TOAST_NEW(HOST, char, (long)keys *VALUE);
    for (long key = 0; key < keys; key++)
        find_or_add(key)->value = first_values + key * VALUE;

    sim_phase("kernel");
    for (int i = 0; i < OPERATIONS; i++) {
        struct node *node = find_or_add(next() % keys);
        if (next() % 100 < reads) {
            __builtin_memcpy(value, node->value, VALUE);
        } else {
            node->value = TOAST_NEW(HOST, char, VALUE);
            __builtin_memcpy(node->value, value, VALUE);
        }
    }
    return value[0];
}
