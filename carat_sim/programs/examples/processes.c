/* Processes in one address space: one shares a block, one trespasses. Try --backend none. */
#include <carat_sim.h>
#include <stdio.h>
#include <stdlib.h>

static int add_interest(void *shared) {
    int *balance = shared;
    sim_move(balance); /* patches the parent's pointer too */
    *balance += 5;
    return 0;
}

static int steal(void *not_shared) {
    int *balance = not_shared;
    *balance = 0;
    return 0;
}

int main(void) {
    int *balance = malloc(sizeof *balance);
    *balance = 100;
    int status = sim_wait(sim_spawn(add_interest, balance, SIM_READ | SIM_WRITE));
    printf("the partner ended with status %d; the balance is %d\n", status, *balance);
    status = sim_wait(sim_spawn(steal, balance, SIM_NONE));
    printf("the thief ended with status %d; the balance is %d\n", status, *balance);
    return 0;
}
