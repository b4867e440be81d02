/* Who changes this word? Under --backend mmp, one read-only word is a watchpoint. */
#include <carat_sim.h>
#include <stdio.h>

static struct { int items[4]; int count; int after; } queue;

int main(void) {
    queue.count = 4;
    sim_protect(&queue.count, sizeof queue.count, SIM_READ);
    queue.after = 1; /* its neighbours cost nothing */
    for (int i = 0; i <= queue.count; i++) queue.items[i] = 0;
    printf("the count is now %d\n", queue.count);
    return 0;
}
