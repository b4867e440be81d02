/* What happens to a stack as its frames shrink and return. */
#include "hardware/library_memory.h"
#include "kernel/memory/user_memory.h"

/* The stack between two depths is dead, so the pointers in it are no longer escapes. */
void stack_forget(Cpu *cpu, i64 shallow, i64 deep) {
    Context *context = cpu->context;
    locals_end(cpu, context, shallow);
    for (StackBlock *each = &context->stack; each && deep > shallow; each = each->earlier) {
        i64 start = shallow > each->floor ? shallow : each->floor;
        start = start > (i64)each->base ? start : (i64)each->base;
        u64 address = *each->block.address + each->origin - deep;
        if (deep > start)
            space_forget(cpu, context->process, address, deep - start, false);
        deep = deep < each->floor ? deep : each->floor;
    }
}

/* The newest frame gives up the variable-length arrays that it made since it saved a pointer. */
void stack_restore(Cpu *cpu, u64 fixed, u64 address, Identity identity) {
    Frame *frame = cpu->context->top;
    const StackBlock *stack = &cpu->context->stack;
    bool is_elsewhere = identity && identity != stack->block.identity;
    u64 depth = *stack->block.address + stack->origin - address;
    if (is_elsewhere && stack->earlier) {
        cpu_trap(cpu, (Trap){.kind = EARLIER_BLOCK});
    } else if (is_elsewhere || depth < fixed || depth > stack->room) {
        const char *reason = "the saved stack pointer has been overwritten";
        cpu_fatal(cpu, "protection", reason, (Value){address, identity});
    } else {
        stack_forget(cpu, (i64)depth, (i64)frame->sp);
        frame->sp = depth;
    }
}

/* As `stack_forget`, for a frame of the shared library. */
void library_stack_leave(Cpu *cpu, u64 shallow, u64 deep) {
    u64 size = deep - shallow;
    escapes_clobber(cpu, library_place(cpu, cpu->context->library_stack - deep, size, WRITE), size);
}

/* Put a variadic argument on the shared library's stack. */
void library_stack_put(Cpu *cpu, u64 depth, u64 bits, Identity identity) {
    u64 slot = library_place(cpu, cpu->context->library_stack - depth, sizeof bits, WRITE);
    write_word(cpu, slot, bits, identity, true);
}

/* Where in Memory an aligned word of a va_list is, which is about to be read. */
u64 user_place_of_word(Cpu *cpu, u64 address) {
    return user_probe(cpu, address, 8, READ).at;
}
