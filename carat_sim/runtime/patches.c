/* The parts of a move that touch every allocation in it (CARAT section 4.2). A move takes the
 * allocations that start in [start, end). */
#include "runtime/escapes.h"

typedef struct {
    Identity first_pinned;
    u64 align; /* the greatest that any of them needs */
    bool is_shared;
    u64 count;
} Survey;

Survey survey(Cpu *cpu, u64 start, u64 end) {
    AllocationTable *table = cpu->table;
    Survey found = {0};
    for (Range *each = table_listed_from(table, start); each && each->start < end;
         each = each->next) {
        Allocation *allocation = allocation_of(table, each->value);
        if (allocation->is_pinned && !found.first_pinned)
            found.first_pinned = allocation->identity;
        found.align = max(found.align, 1ULL << allocation->align_bits);
        found.count++;
        found.is_shared |= allocation->is_shared;
    }
    return found;
}

typedef enum { TRACKED, UNTRACKED, PARTIAL } EscapeKind;

static EscapeKind kind_of(Escape escape) {
    if (escape.bytes != WHOLE)
        return PARTIAL;
    return escape.is_tracked ? TRACKED : UNTRACKED;
}

typedef struct {
    u64 slot, identity, address, delta;
} EscapePatch;

/* A patch for each escape of one kind, among the first `most` of each allocation. */
void find_escapes(Cpu *cpu, u64 start, u64 end, u64 delta, u64 most, EscapeKind kind,
                  Buffer *found) {
    escapes_index(cpu);
    AllocationTable *table = cpu->table;
    for (Range *each = table_listed_from(table, start); each && each->start < end;
         each = each->next) {
        History *history = history_of(table, allocation_of(table, each->value));
        Range *slot = tree_ceiling(&history->slots, 0, 0);
        for (u64 count = 0; slot && count < most; count++) {
            Escape escape = escape_at(cpu, slot->start);
            EscapePatch patch = {escape.slot, each->value, escape.pointer.bits, delta};
            if (kind_of(escape) == kind)
                memcpy(buffer_extend(cpu->state, found, sizeof patch), &patch, sizeof patch);
            slot = slot->next;
        }
    }
}

void patch_escapes(Cpu *cpu, const EscapePatch *patches, u64 count) {
    for (u64 i = 0; i < count; i++)
        escapes_patch(cpu, patches[i].slot, patches[i].delta);
}

/* The frame's offset, the word's offset in it, and the identity and value of each register that
 * points to them, from `*next` outwards. It stops at a frame that has no stack map yet. */
void find_registers(Cpu *cpu, Context *context, Frame **next, u64 start, u64 end, Buffer *found) {
    for (; *next; *next = caller_of(*next)) {
        Frame *frame = *next;
        u32 **maps = context->image->routines[frame->routine].stack_maps;
        const u32 *map = maps ? maps[2 * frame->pc + is_calling(context, frame)] : NULL;
        if (!map)
            return;
        for (u32 i = 1; i <= map[0]; i++) {
            const Value *value = (Value *)((u8 *)frame + map[i]);
            Allocation *target = live_allocation(cpu->table, value->identity);
            if (target && start <= target->address && target->address < end) {
                u64 fields[] = {(u8 *)frame - context->frames, map[i], value->identity,
                                value->bits};
                memcpy(buffer_extend(cpu->state, found, sizeof fields), fields, sizeof fields);
            }
        }
    }
}

/* Give them their new addresses, and remember the move for reports. */
void readdress(Cpu *cpu, u64 start, u64 end, u64 delta, u64 move_number) {
    AllocationTable *table = cpu->table;
    BUFFER(moving);
    table_list_between(cpu, start, end, &moving);
    const u64 *identities = (u64 *)moving.bytes;
    u64 count = moving.size / sizeof *identities;
    u32 trace = trace_now(cpu, &table->traces);
    for (u64 i = 0; i < count; i++)
        table_unlist(table, allocation_of(table, identities[i]));
    for (u64 i = 0; i < count; i++) {
        Allocation *allocation = allocation_of(table, identities[i]);
        History *history = history_of(table, allocation);
        history->shift += (i64)delta;
        cpu->table->has_moved_any = true;
        history->move_number = move_number;
        history->move_instruction = instructions_now(cpu);
        history->move_source = allocation->address;
        history->move_trace = trace && cpu->context->process == allocation->process ? trace : 0;
        allocation->address += delta;
        table_list(table, allocation);
    }
}
