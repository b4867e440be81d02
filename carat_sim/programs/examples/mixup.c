/* A secret's pointer is handed to the NIC by mistake. Only --backend toast notices. */
#include <carat_sim.h>
#include <stdio.h>
#include <string.h>

static void transmit(TOAST(NIC) char *packet, size_t size) {
    memcpy(TOAST_BUFFER(NIC), packet, size);
    toast_send(TOAST_NIC, size);
}

int main(void) {
    TOAST(PERSISTENT) char *secret = TOAST_NEW(PERSISTENT, char, 8);
    memcpy(secret, "hunter2", 8);
    transmit((TOAST(NIC) char *)secret, 8);
    puts("the secret went out on the network");
    return 0;
}
