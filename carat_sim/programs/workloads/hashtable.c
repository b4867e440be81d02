/* A chained hash table that grows, counting random keys. The size is the number of look-ups. */
#include "common.h"

struct entry { struct entry *next; unsigned key, count; };
static struct entry **buckets;
static unsigned size, used;

static struct entry **chain(unsigned key) { return &buckets[key * 2654435761u >> 8 & (size - 1)]; }

static void grow(void) {
    struct entry **old = buckets, *entry;
    unsigned before = size;
    buckets = calloc(size = size ? 2 * size : 16, sizeof *buckets);
    for (unsigned i = 0; i < before; i++)
        while ((entry = old[i])) old[i] = entry->next, entry->next = *chain(entry->key), *chain(entry->key) = entry;
    free(old);
}

int main(int argc, char **argv) {
    unsigned lookups = SIZE(2000), sum = 0;
    for (unsigned i = 0; i < lookups; i++) {
        if (used >= 2 * size) grow();
        unsigned key = next() % (lookups / 8 + 1);
        struct entry *entry = *chain(key);
        while (entry && entry->key != key) entry = entry->next;
        if (!entry) {
            entry = calloc(1, sizeof *entry), used++;
            entry->key = key, entry->next = *chain(key), *chain(key) = entry;
        }
        sum += entry->count++;
    }
    printf("%u keys, %u\n", used, sum);
    return 0;
}
