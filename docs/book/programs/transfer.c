/* Moves money between two persistent accounts. With an argument, each move is a transaction. */
#include <carat_sim.h>
#include <stdio.h>

struct bank {
    long is_open, first, padding[8], second;
};

int main(int argc, char **argv) {
    TOAST(PERSISTENT) struct bank *bank = TOAST_ROOT(PERSISTENT, struct bank);
    if (bank->is_open) {
        printf("%ld + %ld = %ld\n", bank->first, bank->second, bank->first + bank->second);
        return 0;
    }
    bank->first = 100;
    bank->is_open = 1;
    for (int i = 0; i < 3; i++) {
        if (argc > 1)
            toast_begin(TOAST_PERSISTENT);
        bank->first -= 10;
        bank->second += 10;
        if (argc > 1)
            toast_commit(TOAST_PERSISTENT);
    }
    return 0;
}
