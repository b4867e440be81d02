/* What stacks.c does when a function returns, made quickly for the usual case. */
#include "kernel/memory/space.h"

Piece flat_locate(Cpu *cpu, u32 process, u64 address);
void stack_forget(Cpu *cpu, i64 shallow, i64 deep);

/* As stack_forget. Usually the frame is in the newest block of its stack, and memory is flat. */
void stack_leave(Cpu *cpu, i64 shallow, i64 deep) {
    const Context *context = cpu->context;
    const StackBlock *stack = &context->stack;
    u64 address = *stack->block.address + stack->origin - deep;
    u64 size = deep - shallow;
    bool is_in_block = shallow >= stack->floor && shallow >= (i64)stack->base && deep > shallow;
    bool is_flat = cpu->space->locate == flat_locate && is_physical(cpu, address, size);
    if (!is_in_block || !is_flat || context->last_local || !quick_clobber(cpu, address, size))
        stack_forget(cpu, shallow, deep);
}
