/* Reading the clock, which on Linux too takes no system call. */
#include "kernel/process/scheduler.h"
#include "libc/library.h"

#define SECOND 1000000000ULL
#define BOOT_TIME (BOOT_SECONDS * SECOND)

enum { REALTIME = 0, OF_PROCESS = 2, OF_THREAD = 3, REALTIME_COARSE = 5, LAST_CLOCK = 9 };

static void write_time(Cpu *cpu, u32 position, u64 time, u64 unit) {
    u64 fields[] = {time / SECOND, time % SECOND / unit};
    if (!has_trapped(cpu))
        write_by(cpu, position, 0, fields, sizeof fields);
}

void libc_clock(Cpu *cpu) {
    clock_read(cpu);
    give(cpu, clock_of_process(cpu, cpu->context->process) / 1000);
}

void libc_time(Cpu *cpu) {
    u64 now = (BOOT_TIME + clock_read(cpu)) / SECOND;
    if (argument(cpu, 0) && !has_trapped(cpu))
        write_by(cpu, 0, 0, &now, sizeof now);
    give(cpu, now);
}

void libc_gettimeofday(Cpu *cpu) {
    if (argument(cpu, 0))
        write_time(cpu, 0, BOOT_TIME + clock_read(cpu), 1000);
    give(cpu, 0);
}

/* As on Linux, a negative clock is another thread's or process's. Its bit 2 says which. */
static u64 time_on(Cpu *cpu, int32_t clock, u64 now) {
    u32 number = ~(u32)clock >> 3;
    if (clock < 0)
        return clock & 4 ? clock_of_thread(cpu, number) : clock_of_process(cpu, number);
    if (clock == REALTIME || clock == REALTIME_COARSE)
        return BOOT_TIME + now;
    if (clock == OF_PROCESS && !cpu->scheduler->clock.is_one)
        return clock_of_process(cpu, cpu->context->process);
    if (clock == OF_THREAD && !cpu->scheduler->clock.is_one)
        return clock_of_thread(cpu, cpu->context->thread);
    return now;
}

static bool is_clock(const Cpu *cpu, int32_t clock) {
    const Clock *clocks = &cpu->scheduler->clock;
    if (clock >= 0)
        return clock <= LAST_CLOCK;
    u32 number = ~(u32)clock >> 3;
    return (clock & 3) == 2 && number &&
           number <= (clock & 4 ? clocks->last_thread : clocks->last_process);
}

void libc_clock_gettime(Cpu *cpu) {
    int32_t clock = (int32_t)argument(cpu, 0);
    if (!is_clock(cpu, clock)) {
        cpu->context->library->set_errno(BAD_ARGUMENT);
        give(cpu, (u64)-1);
        return;
    }
    write_time(cpu, 1, time_on(cpu, clock, clock_read(cpu)), 1);
    give(cpu, 0);
}
