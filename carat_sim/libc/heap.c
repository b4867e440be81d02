/* malloc, calloc, aligned_alloc, realloc and free. */
#include "kernel/memory/holders.h"
#include "libc/library.h"

enum { SMALLEST_ROOMY = 16 << 10 };

Value heap_allocate(Cpu *cpu, u64 size, bool zero, bool is_roomy) {
    /* Where blocks are all that there is, a request for a whole one gets no gap after it. */
    u64 block_size = cpu->space->block_size;
    bool is_whole_block = size >= GAP && size <= block_size && block_size - size < GAP;
    Pool *pool = memory_of(cpu, cpu->context->process)->pools[is_whole_block ? BLOCK : HEAP];
    Allocation *block = pool_allocate(cpu, pool, size, GRAIN, zero, is_roomy && !block_size);
    return block ? (Value){block->address, block->identity} : (Value){0};
}

void libc_malloc(Cpu *cpu) {
    cpu->arguments[0] = heap_allocate(cpu, argument(cpu, 0), false, false);
    check_new_block(cpu, cpu->arguments[0].identity);
}

void libc_calloc(Cpu *cpu) {
    u64 size;
    if (__builtin_mul_overflow(argument(cpu, 0), argument(cpu, 1), &size))
        size = EVERYTHING;
    cpu->arguments[0] = heap_allocate(cpu, size, true, false);
}

void libc_aligned_alloc(Cpu *cpu) {
    u64 align = argument(cpu, 0);
    if (align & (align - 1)) {
        cpu->context->library->set_errno(BAD_ARGUMENT);
        give(cpu, 0);
        return;
    }
    Pool *pool = memory_of(cpu, cpu->context->process)->pools[HEAP];
    Allocation *block = pool_allocate(cpu, pool, argument(cpu, 1), align, false, false);
    if (block) {
        cpu->arguments[0] = (Value){block->address, block->identity};
        check_new_block(cpu, block->identity);
    }
}

/* What a function says of a freed block, of any other bad pointer, and of another's block. */
#define COMPLAINTS(name, if_freed)                                                                 \
    (const char *[]){if_freed, "invalid " name ": the pointer is not the start of a heap block",   \
                     "invalid " name ": the block belongs to another process"}

static Allocation *heap_block(Cpu *cpu, Value pointer, const char *complaints[3]) {
    if (has_trapped(cpu))
        return NULL;
    Allocation *block = table_owner(cpu->table, pointer);
    bool is_heap = block && (block->kind == HEAP || block->kind == BLOCK);
    bool is_held = block && holds(cpu, cpu->context->process, block);
    if (block && (block->is_freed || (block->has_holders && !is_held)))
        cpu_fatal(cpu, "free", complaints[0], pointer);
    else if (!is_heap || block->address != pointer.bits)
        cpu_fatal(cpu, "free", complaints[1], pointer);
    else if (!is_held)
        cpu_fatal(cpu, "free", complaints[2], pointer);
    else
        return block;
    return NULL;
}

static inline void check_freeing(Cpu *cpu) {
    const Allocation *block = cpu->checker ? table_owner(cpu->table, cpu->arguments[0]) : NULL;
    if (block && block->kind == HEAP)
        check_release(cpu, block);
}

void libc_free(Cpu *cpu) {
    if (!argument(cpu, 0))
        return;
    check_freeing(cpu);
    const char **complaints = COMPLAINTS("free", "double free: the block has been freed already");
    Allocation *block = heap_block(cpu, cpu->arguments[0], complaints);
    if (block)
        holder_leave(cpu, cpu->context->process, block);
}

void libc_malloc_usable_size(Cpu *cpu) {
    const char **complaints =
        COMPLAINTS("malloc_usable_size", "malloc_usable_size of a freed block");
    Allocation *block = argument(cpu, 0) ? heap_block(cpu, cpu->arguments[0], complaints) : NULL;
    give(cpu, block ? block->size : 0);
}

/* Cutting a pointer in two may trap, so that comes before anything changes. */
static void observe_cut_pointers(Cpu *cpu, const Allocation *block, u64 size) {
    for (u64 done = 0; done < size;) {
        Piece piece = space_view(cpu, cpu->context->process, block->address + done);
        piece.length = min(piece.length, size - done);
        if (piece.at != NOWHERE)
            escapes_observe_cut(cpu, piece.at, piece.length);
        done += piece.length;
    }
}

/* A large block that is growing little by little gets room to spare, or the copying would take
 * time that grows with the square of its size. */
void libc_realloc(Cpu *cpu) {
    u64 size = argument(cpu, 1);
    if (!argument(cpu, 0)) {
        give(cpu, size);
        libc_malloc(cpu);
        return;
    }
    check_freeing(cpu);
    const char **complaints = COMPLAINTS("realloc", "realloc of a freed block");
    Allocation *old = heap_block(cpu, cpu->arguments[0], complaints);
    if (!old)
        return;
    u64 kept = min(size, old->size);
    if (pool_resize(cpu, old, size)) {
        if (cpu->checker)
            marks_fill(cpu, old, old->address + kept, size - kept, true);
        cpu->arguments[0] = (Value){old->address, old->identity};
        return;
    }
    observe_cut_pointers(cpu, old, kept);
    if (has_trapped(cpu))
        return;
    bool is_creeping = old->size >= SMALLEST_ROOMY && size > kept && size - kept < kept / 8;
    Value new = heap_allocate(cpu, size, false, is_creeping && cpu->space->leaves_room);
    if (has_trapped(cpu))
        return;
    check_new_block(cpu, new.identity);
    if (cpu->checker)
        check_copy(cpu, new.identity, new.bits, old->identity, old->address, kept);
    user_take_over(cpu, new.bits, old->address, kept);
    if (!has_trapped(cpu))
        holder_leave(cpu, cpu->context->process, old);
    cpu->arguments[0] = new;
}
