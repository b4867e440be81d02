/* A persistent log, fed from the NIC. Try --mount DIR --set toast.crash_at=500, then run it again. */
#include <carat_sim.h>
#include <stdio.h>
#include <string.h>

struct log { long count, used; char text[4000]; };

int main(void) {
    TOAST(PERSISTENT) struct log *log = TOAST_ROOT(PERSISTENT, struct log);
    char text[sizeof log->text];
    memcpy(text, log->text, log->used);
    printf("recovered %ld entries\n%.*s", log->count, (int)log->used, text);

    size_t size;
    TOAST(NIC) char *packet;
    while ((packet = TOAST_RECEIVE(NIC, &size)) && log->used + size < sizeof log->text) {
        toast_begin(TOAST_PERSISTENT);
        log->count++;
        memcpy(log->text + log->used, packet, size);
        log->used += size;
        log->text[log->used++] = '\n';
        toast_commit(TOAST_PERSISTENT);

        memcpy(TOAST_BUFFER(NIC), "ok", 2);
        toast_send(TOAST_NIC, 2);
        printf("logged %ld\n", log->count);
    }
    return 0;
}
