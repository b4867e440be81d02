/* Recovers, prints the balances, makes the transfers that its arguments give, and idles. */
#include <carat_sim.h>
#include <stdio.h>
#include <stdlib.h>

struct bank {
    struct { long balance, unused[7]; } accounts[4];
    long scratch[16];
};
void transfer(TOAST(PERSISTENT) struct bank *, int, int, long);
void recover(TOAST(PERSISTENT) struct bank *);

int main(int argc, char **argv) {
    TOAST(PERSISTENT) struct bank *bank = TOAST_ROOT(PERSISTENT, struct bank);
    recover(bank);
    for (int i = 0; i < 4; i++) printf("%ld\n", bank->accounts[i].balance);
    for (int at = 1; at < argc; at += 3) {
        transfer(bank, atoi(argv[at]), atoi(argv[at + 1]), atoi(argv[at + 2]));
        puts("done");
    }
    puts("idle");
    for (;;) continue;
}
