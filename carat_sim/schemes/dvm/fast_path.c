/* DVM's fast path is paging's. Only what happens on a TLB miss differs. */
#include "schemes/paging/paging.h"

Answer dvm_quick_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    return paging_quick_check(cpu, address, size, access, reg);
}
