/* Making, resizing and freeing allocations.
 *
 * A pool's bookkeeping is outside guest memory, so a page move can cut an arena anywhere between
 * blocks. No block crosses the end of an arena, which bounds how far a page move can grow. */
#include "kernel/memory/pools.h"

static Pool *pool_of(Cpu *cpu, const Allocation *allocation) {
    return memory_of(cpu, allocation->process)->pools[allocation->kind];
}

/* The bytes that a block takes from its pool. A roomy one has up to an eighth to spare. */
static u64 footprint(const Cpu *cpu, const Pool *pool, u64 size, bool is_roomy) {
    if (!pool->arena_size)
        return round_up(size, cpu->memory.page);
    u64 unit = is_roomy ? (1ULL << bit_length(size + GAP)) / 16 : 0;
    return round_up(size + GAP, max(unit, GRAIN));
}

u64 pool_footprint(Cpu *cpu, const Allocation *allocation) {
    return footprint(cpu, pool_of(cpu, allocation), allocation->size, allocation->is_roomy);
}

static u64 take_place(Cpu *cpu, Pool *pool, u64 length, u64 align) {
    if (pool->fit != USERS_FIT)
        return extents_take(&pool->free, pool->fit, length, align);
    u64 address = cpu->space->place(pool, length, align);
    if (address != NOWHERE && !has_trapped(cpu))
        extents_claim(&pool->free, address, address + length);
    return address;
}

/* If there is no room, this traps, and nothing has changed. */
Allocation *pool_allocate(Cpu *cpu, Pool *pool, u64 size, u64 align, bool zero, bool is_roomy) {
    if (cpu->table->total == IRREGULAR - 1) {
        cpu_fatal(cpu, "memory", "a run can make at most 4,294,967,294 allocations", (Value){0});
        return NULL;
    }
    u64 length = footprint(cpu, pool, min(size, SWAPPED), is_roomy);
    align = max(align, pool->arena_size ? GRAIN : max(PAGE, cpu->memory.page));
    u64 address = take_place(cpu, pool, length, align);
    if (has_trapped(cpu))
        return NULL;
    if (address == NOWHERE) {
        address = cpu->space->grow(pool, length, align); /* which gives zeros */
        if (has_trapped(cpu))
            return NULL;
        extents_claim(&pool->free, address, address + length);
        pool->free.rover = address + length;
    } else if (zero) {
        space_forget(cpu, pool->process, address, size, true);
    }
    if (pool->background != pool->permission)
        space_permit(cpu, pool->process, address, address + size, pool->permission);
    Allocation *allocation = table_add(cpu->table, address, size);
    allocation->process = pool->process;
    allocation->kind = pool->kind;
    allocation->align_bits = __builtin_ctzll(align);
    allocation->is_roomy = is_roomy;
    allocation->is_mapping = pool->kind == MAPPING;
    allocation->is_stack = pool->kind == STACK;
    allocation->is_typed = pool->kind > BLOCK;
    if (pool->kind == HEAP || pool->kind >= MAPPING)
        allocation->made = trace_now(cpu, &cpu->table->traces);
    if (cpu->wanted & EVENT_ALLOCATE)
        cpu->announce(EVENT_ALLOCATE, allocation->identity, 0, 0);
    return allocation;
}

/* Give up the place where an allocation is. */
void pool_vacate(Cpu *cpu, Allocation *allocation, bool is_freed) {
    Pool *pool = pool_of(cpu, allocation);
    u64 start = allocation->address;
    if (start < SWAPPED) {
        u64 end = start + pool_footprint(cpu, allocation);
        extents_release(&pool->free, start, end, &pool->arenas);
        space_permit(cpu, pool->process, start, end, pool->background);
    }
    bool may_have_alias =
        allocation->is_pinned && memory_of(cpu, pool->process)->translations.count;
    if (start >= SWAPPED || allocation->is_shared || may_have_alias)
        cpu->space->vacated(allocation->identity, is_freed);
}

/* An arena that was made for one large block goes back at once. Small ones wait to be used. */
void pool_release_if_idle(Cpu *cpu, Pool *pool, u64 address) {
    Range *arena = ranges_at(&pool->arenas, address);
    bool is_large = arena && arena->end - arena->start > pool->arena_size;
    if (is_large && extents_are_free(&pool->free, arena->start, arena->end))
        cpu->space->shrink(pool, arena->start, arena->end);
}

void pool_free(Cpu *cpu, Allocation *allocation) {
    if (cpu->wanted & EVENT_FREE)
        cpu->announce(EVENT_FREE, allocation->identity, 0, 0);
    Pool *pool = pool_of(cpu, allocation);
    space_forget(cpu, pool->process, allocation->address, allocation->size, false);
    pool_vacate(cpu, allocation, true);
    bool is_by_owner = cpu->context && cpu->context->process == pool->process;
    table_remove(cpu->table, allocation, is_by_owner ? trace_now(cpu, &cpu->table->traces) : 0);
    if (allocation->size >= PAGE || !pool->arena_size)
        pool_release_if_idle(cpu, pool, allocation->address);
}

/* Grow or shrink a heap block within its footprint.
 *
 * It never takes a free neighbour: whether there is one depends on past moves, and a program can
 * tell whether realloc gave it a new block. */
bool pool_resize(Cpu *cpu, Allocation *allocation, u64 size) {
    Pool *pool = pool_of(cpu, allocation);
    u64 start = allocation->address;
    u64 length = pool_footprint(cpu, allocation);
    bool is_anothers = allocation->is_shared || allocation->has_holders;
    if (allocation->kind != HEAP || is_anothers || start >= SWAPPED || size > length)
        return false;
    if (footprint(cpu, pool, size, allocation->is_roomy) != length)
        return false;
    u64 low = allocation->is_roomy ? min(size, allocation->size) : 0;
    u64 high = allocation->is_roomy ? max(size, allocation->size) : length;
    space_forget(cpu, pool->process, start + size, high - size, false);
    space_permit(cpu, pool->process, start + low, start + size, WRITE);
    space_permit(cpu, pool->process, start + size, start + high, pool->background);
    allocation->size = size;
    return true;
}

/* Make the part of a pinned mapping from an offset on an allocation of its own. */
Identity pool_split(Cpu *cpu, Allocation *lower, u64 offset) {
    Allocation *upper = table_add(cpu->table, lower->address + offset, lower->size - offset);
    upper->process = lower->process;
    upper->kind = lower->kind;
    upper->align_bits = lower->align_bits;
    upper->made = lower->made;
    upper->is_mapping = true;
    if (cpu->wanted & EVENT_ALLOCATE)
        cpu->announce(EVENT_ALLOCATE, upper->identity, 0, 0);
    observe_because(cpu, upper->identity, "munmap cut it from another mapping");
    return upper->identity;
}
