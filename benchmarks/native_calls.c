/* What the workloads call in <carat_sim.h>, for when their bitcode is built natively. */

void sim_phase(const char *name) {}

int sim_accelerate(int (*entry)(void *), void *argument) {
    return entry(argument);
}
