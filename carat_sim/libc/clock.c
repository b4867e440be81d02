/* Reading the clock. An instruction takes a nanosecond. */
#include "libc/library.h"

#define SECOND 1000000000ULL
#define BOOT_TIME (BOOT_SECONDS * SECOND)

static u64 nanoseconds(const Cpu *cpu) {
    return instructions_now(cpu) + cpu->idle;
}

static void write_time(Cpu *cpu, u32 position, u64 time, u64 unit) {
    u64 fields[] = {time / SECOND, time % SECOND / unit};
    write_by(cpu, position, 0, fields, sizeof fields);
}

void libc_clock(Cpu *cpu) {
    give(cpu, (instructions_now(cpu) + cpu->spun) / 1000);
}

void libc_time(Cpu *cpu) {
    u64 now = (BOOT_TIME + nanoseconds(cpu)) / SECOND;
    if (argument(cpu, 0))
        write_by(cpu, 0, 0, &now, sizeof now);
    give(cpu, now);
}

void libc_gettimeofday(Cpu *cpu) {
    if (argument(cpu, 0))
        write_time(cpu, 0, BOOT_TIME + nanoseconds(cpu), 1000);
    give(cpu, 0);
}

/* Clock 0 is the wall clock. Every other starts with the run. */
void libc_clock_gettime(Cpu *cpu) {
    u64 start = (u32)argument(cpu, 0) == 0 ? BOOT_TIME : 0;
    write_time(cpu, 1, start + nanoseconds(cpu), 1);
    give(cpu, 0);
}
