/* Copy-on-write under paging and dvm: a process gets a block, and writes only to its own copy. */
#include <carat_sim.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int edit(void *text) {
    sleep(1); /* until the parent has shared it */
    printf("the child reads \"%s\"", (char *)text);
    memcpy(text, "final", 5);
    printf(" and makes it \"%s\"\n", (char *)text);
    return 0;
}

int main(void) {
    char *text = strdup("draft one");
    int child = sim_spawn(edit, text, SIM_NONE);
    if (sim_share_copy(text, child) != 0) {
        puts("this back end has no page table, so the block is simply shared");
        sim_share(text, child, SIM_READ | SIM_WRITE);
    }
    memcpy(text + 6, "two", 3);
    sim_wait(child);
    printf("the parent has \"%s\"\n", text);
    return 0;
}
