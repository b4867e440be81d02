/* Recovers, prints the balances, and makes the transfers that it reads: from, to and amount. */
#include <carat_sim.h>
#include <stdio.h>

struct bank {
    struct {
        long balance, unused[7];
    } accounts[4];
    long scratch[16];
};

void transfer(TOAST(PERSISTENT) struct bank *, int, int, long);
void recover(TOAST(PERSISTENT) struct bank *);

int main(void) {
    TOAST(PERSISTENT) struct bank *bank = TOAST_ROOT(PERSISTENT, struct bank);
    long transfers[8][3];
    size_t count = fread(transfers, sizeof *transfers, 8, stdin);
    sim_phase("ready");
    recover(bank);
    sim_phase("recovered");
    for (size_t i = 0; i < count; i++) {
        transfer(bank, (int)transfers[i][0], (int)transfers[i][1], transfers[i][2]);
        sim_phase("returned");
    }
    for (int i = 0; i < 4; i++)
        printf("%ld\n", bank->accounts[i].balance);
}
