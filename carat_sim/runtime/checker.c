/* The checks of the program's own loads, stores and decisions. See checker.h. */
#include "runtime/checker.h"

/* An instruction may run again after a trap, and a library call may make many bad accesses. Either
 * counts once. */
RARE void suspect(Cpu *cpu, Suspicion suspicion) {
    Checker *checker = cpu->checker;
    if (has_trapped(cpu))
        return;
    u64 key = (u64)trace_now(cpu, &cpu->table->traces) * 8 + suspicion.mistake;
    if (key == checker->last_key && instructions_now(cpu) == checker->last_instruction)
        return;
    checker->last_key = key;
    checker->last_instruction = instructions_now(cpu);
    Range *count = ranges_at(&checker->counts, key);
    if (count) {
        count->value++;
        return;
    }
    ranges_put(&checker->counts, key, key + 1, 1);
    checker->found(key, &suspicion);
}

/* The pointer's allocation, if the access is inside its object and that lives. */
HOT static inline Allocation *holder_of(Cpu *cpu, Identity identity, u64 address, u64 size) {
    Allocation *allocation = allocation_of(cpu->table, identity);
    if (!allocation || allocation->is_freed)
        return NULL;
    u64 start = allocation->address;
    u64 length = allocation->size;
    if (identity >> TAG_SHIFT && !allocation->has_holders) {
        const Local *local = local_of(cpu, identity);
        if (!local || !local->is_live)
            return NULL;
        start += length - local->from_end;
        length = local->size;
    }
    return size <= length && address - start <= length - size ? allocation : NULL;
}

/* A program that has treated addresses as numbers may reach one object from another's pointer. */
static Allocation *reached_by_arithmetic(Cpu *cpu, Identity identity, u64 address, u64 size) {
    const Allocation *named = allocation_of(cpu->table, identity);
    const Local *local = named && identity >> TAG_SHIFT ? local_of(cpu, identity) : NULL;
    Allocation *there = NULL;
    if (!identity)
        there = table_containing(cpu->table, address);
    else if (local && local->is_compared)
        there = allocation_of(cpu->table, identity);
    else if (named && named->is_pinned && !local)
        there = table_pinned_at(cpu->table, address);
    return there ? holder_of(cpu, there->identity, address, size) : NULL;
}

/* As `holder_of`, but it reports a mistake. A mapping's pages, and a device's, are the scheme's. */
Allocation *check_bounds(Cpu *cpu, Identity identity, u64 address, u64 size, Access access) {
    Allocation *holder = holder_of(cpu, identity, address, size);
    if (!holder)
        holder = reached_by_arithmetic(cpu, identity, address, size);
    Allocation *named = allocation_of(cpu->table, identity);
    if (holder || !identity || !size || (named && (named->is_mapping || named->is_typed)))
        return holder;
    Mistake mistake = OUT_OF_BOUNDS;
    if (!object_of(cpu, identity).is_live)
        mistake = identity >> TAG_SHIFT || (named && named->is_stack) ? AFTER_RETURN : AFTER_FREE;
    suspect(cpu, (Suspicion){mistake, {address, identity}, size, access});
    if (mistake == OUT_OF_BOUNDS && access == WRITE && named) /* some of it may be inside */
        marks_fill(cpu, named, address, min(size, named->size), false);
    return NULL;
}

/* Each `_quickly` function does the usual case, or else nothing, and gives NOWHERE. */

KEEPS_REGISTERS u64 check_load_quickly(Cpu *cpu, Identity identity, u64 address, u64 size) {
    const Allocation *holder = holder_of(cpu, identity, address, size);
    return holder && size <= WIDEST_VALUE && !marks_get(holder, address, size) ? 0 : NOWHERE;
}

/* Returns the taint of what is loaded. */
u64 check_load(Cpu *cpu, Identity identity, u64 address, u64 size) {
    const Allocation *holder = check_bounds(cpu, identity, address, size, READ);
    u64 mask = holder && size <= WIDEST_VALUE ? marks_get(holder, address, size) : 0;
    if (!mask)
        return 0;
    Checker *checker = cpu->checker;
    u64 from_end = holder->address + holder->size - address - __builtin_ctzll(mask);
    Value origin = {from_end, (u32)identity == holder->identity ? identity : holder->identity};
    const Value *last = &checker->origins[checker->origin_count % ORIGINS];
    if (last->bits != origin.bits || last->identity != origin.identity)
        checker->origins[++checker->origin_count % ORIGINS] = origin;
    return checker->origin_count << TAINT_BITS | mask;
}

KEEPS_REGISTERS u64 check_store_quickly(Cpu *cpu, Identity identity, u64 address, u64 size,
                                        u64 taint) {
    Allocation *holder = holder_of(cpu, identity, address, size);
    if (!holder || taint || size > WIDEST_VALUE)
        return NOWHERE;
    marks_put(holder, address, size, 0);
    return 0;
}

u64 check_store(Cpu *cpu, Identity identity, u64 address, u64 size, u64 taint) {
    Allocation *holder = check_bounds(cpu, identity, address, size, WRITE);
    if (holder && taint && marks_cover(cpu, holder, address, size))
        marks_put(holder, address, size, (u16)taint & ((1U << size) - 1));
    else if (holder)
        marks_fill(cpu, holder, address, size, false);
    return 0;
}

void check_copy(Cpu *cpu, Identity target, u64 to, Identity source, u64 from, u64 size) {
    const Allocation *origin = check_bounds(cpu, source, from, size, READ);
    Allocation *holder = check_bounds(cpu, target, to, size, WRITE);
    if (holder)
        marks_copy(cpu, holder, to, origin, from, size);
}

void check_decision(Cpu *cpu, u64 taint, Purpose purpose) {
    if (taint)
        suspect(cpu, (Suspicion){UNINITIALISED, .purpose = purpose, .taint = taint});
}

/* An access is `offset` bytes into an array that is a member of a struct. */
u64 check_field_quickly(Cpu *cpu, u64 offset, u64 field_size, Identity identity, u64 address,
                        u64 size, Access access) {
    return size <= field_size && offset <= field_size - size ? 0 : NOWHERE;
}

u64 check_field(Cpu *cpu, u64 offset, u64 field_size, Identity identity, u64 address, u64 size,
                Access access) {
    bool is_inside = !check_field_quickly(cpu, offset, field_size, identity, address, size, access);
    if (size && !is_inside && holder_of(cpu, identity, address, size)) {
        suspect(cpu, (Suspicion){OUT_OF_BOUNDS,
                                 {address, identity},
                                 size,
                                 access,
                                 .field_start = address - offset,
                                 .field_size = field_size});
    }
    return 0;
}

/* The library is about to be given a pointer into such an array. */
void check_lend_field(Cpu *cpu, u64 number, u64 offset, u64 field_size, u64 address) {
    if (offset < field_size)
        cpu->checker->fields[number] =
            (Field){address - offset, field_size, 0, instructions_now(cpu)};
}

/* A new block came from `new` or `new[]` if those are among the newest frames; likewise a free. */
static Family family_now(Cpu *cpu) {
    Family family = BY_MALLOC;
    for (Frame *frame = cpu->context->top; frame; frame = caller_of(frame)) {
        Family own = cpu->context->image->routines[frame->routine].family;
        if (own == BY_MALLOC)
            break;
        family = own;
    }
    return family;
}

void check_new_block(Cpu *cpu, Identity identity) {
    Allocation *block = cpu->checker && identity ? allocation_of(cpu->table, identity) : NULL;
    if (block && marks_cover(cpu, block, block->address, 0)) {
        marks_fill(cpu, block, block->address, block->size, true);
        block->marks->family = family_now(cpu);
    }
}

void check_release(Cpu *cpu, const Allocation *block) {
    if (!cpu->checker || block->is_freed)
        return;
    Suspicion suspicion = {MISMATCHED_FREE,
                           {block->address, block->identity},
                           .made = block->marks ? block->marks->family : BY_MALLOC,
                           .freed = family_now(cpu)};
    if (suspicion.made != suspicion.freed)
        suspect(cpu, suspicion);
}

/* The rest is arithmetic on taints. A *term* says how the bytes of one become those of another:
 *
 *     | 8 bits: how far they shift | 16 bits: or else those that they spread to | 16 bits: kept |
 */

SHORTCUT u64 taint_term_shortcut(Cpu *cpu, u64 so_far, u64 taint, u64 term) {
    u64 kept = taint & (u16)term;
    u64 spread = (u16)(term >> 16);
    u64 shifted = (u16)(kept << (term >> 32) >> WIDEST_VALUE);
    u64 mask = spread ? (kept ? spread : 0) : shifted;
    u64 origin = so_far || !mask ? 0 : taint >> TAINT_BITS << TAINT_BITS;
    return so_far | origin | mask;
}

SHORTCUT u64 taint_choose_shortcut(Cpu *cpu, u64 condition, u64 chosen, u64 other, u64 own) {
    return own ? own : (condition ? chosen : other);
}

SHORTCUT u64 field_offset_shortcut(Cpu *cpu, u64 offset, u64 index, u64 scale) {
    return offset + index * scale;
}

/* A call leaves its arguments' taints for its callee, with how deep the caller is. */
SHORTCUT void taint_call_shortcut(Cpu *cpu, u64 which, u64 depth) {
    cpu->context->passed.which = which;
    cpu->context->passed.depth = depth;
}

SHORTCUT void taint_pass_shortcut(Cpu *cpu, u64 position, u64 taint) {
    cpu->context->passed.taints[position] = taint;
}

/* If a function's first instruction is a call, this may run again after that call's own. */
SHORTCUT u64 taint_parameter_shortcut(Cpu *cpu, u64 position, u64 depth, u64 known) {
    const Passed *passed = &cpu->context->passed;
    u64 taint = passed->which >> position & 1 ? passed->taints[position] : 0;
    return passed->depth == depth ? known : taint;
}

SHORTCUT void taint_return_shortcut(Cpu *cpu, u64 taint) {
    cpu->context->passed.result = taint;
}

SHORTCUT u64 taint_result_shortcut(Cpu *cpu) {
    return cpu->context->passed.result;
}
