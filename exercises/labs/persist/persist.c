/* Lab 13: crash consistency. README.md explains it. */
#include <carat_sim.h>

struct bank {
    struct { long balance, unused[7]; } accounts[4];
    long scratch[16];
};

/* `from` and `to` differ. A balance may go below zero. */
void transfer(TOAST(PERSISTENT) struct bank *bank, int from, int to, long amount) {
    bank->accounts[from].balance -= amount;
    bank->accounts[to].balance += amount;
}

void recover(TOAST(PERSISTENT) struct bank *bank) {}
