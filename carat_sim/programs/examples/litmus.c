/* Store buffering. Try --set toast.store_buffer=8, then add --set toast.type.dram.consistency=sc. */
#include <carat_sim.h>
#include <pthread.h>
#include <stdio.h>

#define ROUNDS 20
static TOAST(DRAM) volatile int *flags[2];
static volatile int round_of[2], seen[2][ROUNDS];

static void *side(void *argument) {
    int me = argument != NULL;
    for (int round = 0; round < ROUNDS; round++) {
        round_of[me] = round + 1;
        while (round_of[!me] <= round) continue;
        flags[me][round] = 1;
        seen[me][round] = flags[!me][round];
    }
    return NULL;
}

int main(void) {
    pthread_t other;
    for (int i = 0; i < 2; i++) flags[i] = TOAST_NEW(DRAM, int, ROUNDS);
    pthread_create(&other, NULL, side, &other);
    side(NULL);
    pthread_join(other, NULL);
    int weak = 0;
    for (int round = 0; round < ROUNDS; round++) weak += !seen[0][round] && !seen[1][round];
    printf("both threads read 0 in %s\n", weak ? "some rounds" : "no round");
    return 0;
}
