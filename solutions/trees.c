#include <carat_sim.h>

static long ***root;

void array_set(long index, long value) {
    if (!root) root = sim_block();
    if (!root[index >> 18]) root[index >> 18] = sim_block();
    long **leaf = &root[index >> 18][index >> 9 & 511];
    if (!*leaf) *leaf = sim_block();
    (*leaf)[index & 511] = value;
}

long array_sum(long first, long end) {
    long sum = 0;
    while (root && first < end) {
        long **middle = root[first >> 18], *leaf = middle ? middle[first >> 9 & 511] : 0;
        long next = (first | (middle ? 511 : (1 << 18) - 1)) + 1;
        for (; leaf && first < next && first < end; first++) sum += leaf[first & 511];
        first = next;
    }
    return sum;
}

long array_get(long index) { return array_sum(index, index + 1); }
