/* A plug-in in its own domain cannot damage its host. Try --backend mmp, then paging. */
#include <carat_sim.h>
#include <stdio.h>

static struct { int request[4]; int secret; } host = {{1, 2, 3, 4}, 42};

static int double_them(void *numbers) {
    for (int i = 0; i < 4; i++) ((int *)numbers)[i] *= 2;
    return 0;
}

static int overrun(void *numbers) {
    ((int *)numbers)[4] = 0;
    return 0;
}

int main(void) {
    int domain = sim_domain();
    int good = sim_gate(domain, double_them), bad = sim_gate(domain, overrun);
    sim_export(host.request, sizeof host.request, domain, SIM_READ | SIM_WRITE);
    int result = sim_call(good, host.request);
    printf("the good call returned %d, and request[3] is %d\n", result, host.request[3]);
    result = sim_call(bad, host.request);
    printf("the bad call returned %d, and the secret is %d\n", result, host.secret);
    sim_export(host.request, sizeof host.request, domain, SIM_NONE);
    printf("after revoking, the good call returns %d\n", sim_call(good, host.request));
    return 0;
}
