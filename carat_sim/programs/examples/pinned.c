/* Hashing an address pins its block, and the kernel's move is vetoed. */
#include <carat_sim.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void *buckets[7];

int main(void) {
    void *key = malloc(8);
    printf("before hashing, the move is %s\n", sim_move(key) ? "vetoed" : "done");
    buckets[(uintptr_t)key % 7] = key;
    printf("after hashing, the move is %s\n", sim_move(key) ? "vetoed" : "done");
    printf("the key is %s\n", buckets[(uintptr_t)key % 7] == key ? "found" : "lost");
    return 0;
}
