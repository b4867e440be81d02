/* Two megabytes of data in a chain. With --memory 1M the kernel swaps by itself. */
#include <carat_sim.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct chapter { struct chapter *previous; int number; char text[64 * 1024]; };

int main(void) {
    struct chapter *last = NULL;
    for (int number = 1; number <= 32; number++) {
        struct chapter *chapter = malloc(sizeof *chapter);
        chapter->previous = last;
        chapter->number = number;
        memset(chapter->text, number, sizeof chapter->text);
        last = chapter;
    }
    sim_swap_out(last); /* `last` is now non-canonical, and using it brings the block back */
    int sum = 0;
    for (struct chapter *each = last; each; each = each->previous)
        sum += each->number * each->text[each->number];
    printf("sum of squares %d\n", sum);
    for (struct chapter *previous; last; last = previous) {
        previous = last->previous;
        free(last);
    }
    return 0;
}
