#include <carat_sim.h>

struct bank {
    struct { long balance, unused[7]; } accounts[4];
    long scratch[16];
};
#define SET(field, value) (field = value, toast_flush((void *)&field, sizeof field))

void transfer(TOAST(PERSISTENT) struct bank *bank, int from, int to, long amount) {
    bank->scratch[1] = from, bank->scratch[2] = bank->accounts[from].balance;
    bank->scratch[3] = to, bank->scratch[4] = bank->accounts[to].balance;
    SET(bank->scratch[0], 1);
    SET(bank->accounts[from].balance, bank->scratch[2] - amount);
    SET(bank->accounts[to].balance, bank->scratch[4] + amount);
    SET(bank->scratch[0], 0);
}

void recover(TOAST(PERSISTENT) struct bank *bank) {
    if (!bank->scratch[0]) return;
    for (int i = 1; i < 5; i += 2) SET(bank->accounts[bank->scratch[i]].balance, bank->scratch[i + 1]);
    SET(bank->scratch[0], 0);
}
