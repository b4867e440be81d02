/* posix_memalign, which is aligned_alloc with its result in memory. */
#include "libc/library.h"

void libc_posix_memalign(Cpu *cpu) {
    u64 align = argument(cpu, 1);
    if (align < sizeof(u64) || align & (align - 1)) {
        give(cpu, BAD_ARGUMENT);
        return;
    }
    u64 result = reach_by(cpu, 0, 0, sizeof(u64), WRITE);
    user_probe(cpu, result, sizeof(u64), WRITE);
    if (has_trapped(cpu))
        return;
    cpu->arguments[0] = cpu->arguments[1];
    cpu->arguments[1] = cpu->arguments[2];
    libc_aligned_alloc(cpu);
    if (!has_trapped(cpu))
        user_write_pointer(cpu, result, argument(cpu, 0), cpu->arguments[0].identity, true);
    give(cpu, 0);
}
