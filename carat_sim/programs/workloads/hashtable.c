/* A chained hash table that grows, counting random keys. The size is the number of look-ups. */
#include "common.h"

struct entry {
    struct entry *next;
    unsigned key, count;
};

static struct entry **buckets;
static unsigned size, used;

static struct entry **chain(unsigned key) {
    unsigned hash = key * 2654435761U >> 8;
    return &buckets[hash & (size - 1)];
}

static void link(struct entry *entry) {
    entry->next = *chain(entry->key);
    *chain(entry->key) = entry;
}

static void grow(void) {
    struct entry **old = buckets;
    unsigned before = size;
    size = size ? 2 * size : 16;
    buckets = (struct entry **)allocate(size, sizeof *buckets);
    for (unsigned i = 0; i < before; i++) {
        while (old[i]) {
            struct entry *entry = old[i];
            old[i] = entry->next;
            link(entry);
        }
    }
    free((void *)old);
}

static struct entry *find_or_add(unsigned key) {
    for (struct entry *entry = *chain(key); entry; entry = entry->next) {
        if (entry->key == key)
            return entry;
    }
    struct entry *entry = allocate(1, sizeof *entry);
    entry->key = key;
    link(entry);
    used++;
    return entry;
}

int main(int argc, char **argv) {
    unsigned lookups = size_from(argc, argv, 2000);
    unsigned sum = 0;
    for (unsigned i = 0; i < lookups; i++) {
        if (used >= 2 * size)
            grow();
        struct entry *entry = find_or_add(next() % (lookups / 8 + 1));
        sum += entry->count++;
    }
    printf("%u keys, %u\n", used, sum);
    return 0;
}
