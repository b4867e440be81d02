/* No protection: the smallest example of a back end in C. */
#include "hardware/bus.h"

Answer none_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    if (address >= cpu->memory.size)
        return refuse("it is past the end of physical memory");
    return (Answer){0, cpu->memory.size};
}

void none_permit(Cpu *cpu, u32 domain, u64 start, u64 end, Access permission, i64 shift) {}

void none_switch(Cpu *cpu, u32 domain, bool accelerator) {}
