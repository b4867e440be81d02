/* A pointer copied by memcpy, which --set carat.tracking=paper leaves stale. */
#include <carat_sim.h>
#include <stdio.h>
#include <stdlib.h>

struct account { int *balance; long number; char owner[24]; };
struct account original, copy;

int main(void) {
    original.balance = malloc(sizeof(int));
    *original.balance = 100;
    copy = original; /* no store of pointer type happens here */
    sim_move(original.balance);
    printf("the original has %d\n", *original.balance);
    printf("the copy has %d\n", *copy.balance);
    return 0;
}
