/* The escape map (CARAT section 4.2): each slot of memory that holds a pointer.
 *
 * Nearly every pointer is aligned and whole, and the shadow of its word holds its identity. The
 * others are irregular, and are kept in a tree: those that are unaligned, those that the paper's
 * tracking missed, those with a local's tag, and those that have been partly overwritten. The rest
 * of such a pointer is most likely dead, so it is patched like any other, and pins its target only
 * if it is ever read.
 *
 * The shared library's own slots are in the shadow too, but in no count and no list. */
#include "runtime/escapes.h"

enum { LEAST_CREDIT = 10000 };

typedef struct {
    Range node;
    Escape escape;
} Irregular;

/* A walk over the pointers that have any byte in [start, end). */
typedef struct {
    u64 start, end;
    u64 word;
    u64 next_irregular;
} Scan;

static Scan scan_of(u64 start, u64 size) {
    return (Scan){start, size ? start + size : 0, start / 8, 0};
}

/* Which bytes of a slot lie in [start, end). */
static u8 bytes_within(u64 slot, u64 start, u64 end) {
    u64 first = min(max(start, slot) - slot, 8);
    u64 last = min(max(end, slot) - slot, 8);
    return (u8)(((1U << last) - 1) & ~((1U << first) - 1));
}

/* The first irregular pointer, from slot `from` up to `word`, with a byte in [start, end). */
static Irregular *irregular_in(Cpu *cpu, u64 from, u64 word, u64 start, u64 end) {
    Range *each = tree_ceiling(&cpu->escapes->irregular, max(from, max(8 * word, 7) - 7), 0);
    for (; each && each->start < 8 * word + 8; each = each->next) {
        Irregular *irregular = (Irregular *)each;
        if (irregular->escape.bytes & bytes_within(each->start, start, end))
            return irregular;
    }
    return NULL;
}

static Escape regular_escape(Memory *memory, u64 slot) {
    Escape escape = {slot, {0, memory->shadow[slot / 8]}, WHOLE, true};
    memcpy(&escape.pointer.bits, memory->data + slot, 8);
    return escape;
}

/* Whether sixteen marks are all 0. */
HOT static inline bool are_clear(const u32 *marks) {
    u64 pairs[8];
    memcpy(pairs, marks, sizeof pairs);
    return !(pairs[0] | pairs[1] | pairs[2] | pairs[3] | pairs[4] | pairs[5] | pairs[6] | pairs[7]);
}

/* Move a scan on to the next word that has a mark in the shadow. */
HOT static inline bool find_mark(Memory *memory, Scan *scan) {
    u64 last = round_up(scan->end, 8) / 8;
    u64 word = scan->word;
    while (word < last) {
        u64 stop = min(last, round_up(word + 1, CHUNK / 8));
        if (memory->chunks[word / (CHUNK / 8)] == NEVER_WRITTEN)
            word = stop;
        while (word + 16 <= stop && are_clear(&memory->shadow[word]))
            word += 16;
        for (u64 pause = min(stop, word + 16); word < pause; word++) {
            if (memory->shadow[word]) {
                scan->word = word;
                return true;
            }
        }
    }
    return false;
}

HOT static inline bool next_escape(Cpu *cpu, Scan *scan, Escape *found) {
    while (find_mark(&cpu->memory, scan)) {
        if (cpu->memory.shadow[scan->word] != IRREGULAR) {
            *found = regular_escape(&cpu->memory, 8 * scan->word++);
            return true;
        }
        Irregular *next =
            irregular_in(cpu, scan->next_irregular, scan->word, scan->start, scan->end);
        if (next) {
            *found = next->escape;
            scan->next_irregular = found->slot + 1;
            return true;
        }
        scan->word++;
    }
    return false;
}

static Irregular *irregular_at(Cpu *cpu, u64 slot) {
    Range *found = tree_ceiling(&cpu->escapes->irregular, slot, 0);
    return found && found->start == slot ? (Irregular *)found : NULL;
}

/* The pointer that starts at a slot. Its `bytes` are 0 if there is none. */
Escape escape_at(Cpu *cpu, u64 slot) {
    u32 mark = cpu->memory.shadow[slot / 8];
    if (slot % 8 == 0 && mark && mark != IRREGULAR)
        return regular_escape(&cpu->memory, slot);
    Irregular *irregular = cpu->escapes->irregular ? irregular_at(cpu, slot) : NULL;
    return irregular ? irregular->escape : (Escape){slot};
}

static bool is_regular(Escape escape) {
    bool fits_in_shadow = escape.pointer.identity < IRREGULAR;
    return escape.slot % 8 == 0 && escape.bytes == WHOLE && escape.is_tracked && fits_in_shadow;
}

/* Bring the shadow of an irregular pointer's words up to date. */
static void mark_irregular(Cpu *cpu, u64 slot) {
    memory_will_write(&cpu->memory, slot, 8);
    for (u64 word = slot / 8; word <= (slot + 7) / 8; word++) {
        u32 *mark = &cpu->memory.shadow[word];
        if (irregular_in(cpu, 0, word, 8 * word, 8 * word + 8))
            *mark = IRREGULAR;
        else if (*mark == IRREGULAR)
            *mark = 0;
    }
}

static inline bool is_librarys(const Cpu *cpu, u64 slot) {
    return slot >= cpu->memory.library_start;
}

/* Note a pointer whose bytes have just been written. */
HOT static inline void record(Cpu *cpu, Escape escape) {
    EscapeMap *map = cpu->escapes;
    if (is_regular(escape)) {
        cpu->memory.shadow[escape.slot / 8] = escape.pointer.identity;
        cpu->memory.chunks[escape.slot / CHUNK] = CHANGED;
    } else {
        Irregular *irregular = state_take(cpu->state, sizeof *irregular);
        *irregular = (Irregular){{.start = escape.slot}, escape};
        tree_insert(&map->irregular, &irregular->node);
        mark_irregular(cpu, escape.slot);
    }
    if (is_librarys(cpu, escape.slot))
        return;
    map->count += escape.bytes == WHOLE;
    map->peak = max(map->peak, map->count);
    Allocation *target = live_allocation(cpu->table, escape.pointer.identity);
    if (target)
        table_gain(cpu->table, target, escape.slot, escape.bytes == WHOLE);
}

HOT static inline void forget(Cpu *cpu, Escape escape) {
    EscapeMap *map = cpu->escapes;
    if (is_regular(escape)) {
        cpu->memory.shadow[escape.slot / 8] = 0;
        cpu->memory.chunks[escape.slot / CHUNK] = CHANGED;
    } else {
        Irregular *irregular = irregular_at(cpu, escape.slot);
        tree_remove(&map->irregular, &irregular->node);
        state_give(cpu->state, irregular, sizeof *irregular);
        mark_irregular(cpu, escape.slot);
    }
    if (is_librarys(cpu, escape.slot))
        return;
    map->count -= escape.bytes == WHOLE;
    Allocation *target = live_allocation(cpu->table, escape.pointer.identity);
    if (target)
        table_lose(cpu->table, target, escape.slot, escape.bytes == WHOLE);
}

static bool can_still_move(Cpu *cpu, Identity identity) {
    Allocation *target = live_allocation(cpu->table, identity);
    return cpu->pins->is_exact && target && !target->is_pinned;
}

/* Whether a short range is sure to touch no pointer. That is so for most accesses. */
static inline bool is_unmarked(const Cpu *cpu, u64 start, u64 size) {
    const u32 *shadow = cpu->memory.shadow;
    return size - 1 < 8 && !(shadow[start / 8] | shadow[(start + size - 1) / 8]);
}

APART static void clobber_each(Cpu *cpu, u64 start, u64 size) {
    Scan scan = scan_of(start, size);
    Escape escape;
    while (next_escape(cpu, &scan, &escape)) {
        forget(cpu, escape);
        escape.bytes &= ~bytes_within(escape.slot, start, start + size);
        bool matters = escape.bytes && !is_librarys(cpu, escape.slot);
        if (matters && can_still_move(cpu, escape.pointer.identity)) {
            record(cpu, escape);
            scan.next_irregular = escape.slot + 1;
        }
    }
}

APART static void clobber_marked(Cpu *cpu, u64 start, u64 size) {
    if (is_librarys(cpu, start) || !quick_clobber(cpu, start, size))
        clobber_each(cpu, start, size);
}

/* These bytes are being overwritten, or have died. */
HOT void escapes_clobber(Cpu *cpu, u64 start, u64 size) {
    if (!is_unmarked(cpu, start, size))
        clobber_marked(cpu, start, size);
}

static void observe_escape(Cpu *cpu, Escape escape, const char *reason) {
    if (escape.bytes == WHOLE || can_still_move(cpu, escape.pointer.identity))
        observe_because(cpu, escape.pointer.identity, reason);
}

APART static void expose_each(Cpu *cpu, u64 start, u64 size) {
    Scan scan = scan_of(start, size);
    Escape escape;
    while (next_escape(cpu, &scan, &escape))
        observe_escape(cpu, escape, "the bytes of a pointer to it were read");
}

/* These bytes are being read as something other than a pointer. */
HOT void escapes_expose(Cpu *cpu, u64 start, u64 size) {
    if (!is_unmarked(cpu, start, size))
        expose_each(cpu, start, size);
}

static bool lies_within(Escape escape, u64 start, u64 size) {
    return start <= escape.slot && escape.slot + 8 <= start + size;
}

/* Add to `held` the pointers that a copy of these bytes carries, with their slots counted from
 * `offset`. One that the copy cuts in two is observed. */
void escapes_hold(Cpu *cpu, u64 start, u64 size, u64 offset, Buffer *held) {
    Scan scan = scan_of(start, size);
    Escape escape;
    while (next_escape(cpu, &scan, &escape)) {
        if (!lies_within(escape, start, size)) {
            observe_escape(cpu, escape, "part of a pointer to it was copied");
        } else if (held) {
            escape.slot += offset - start;
            memcpy(buffer_extend(cpu->state, held, sizeof escape), &escape, sizeof escape);
        }
    }
}

/* Observe now what a copy of these bytes would, so that the copy itself cannot trap. */
void escapes_observe_cut(Cpu *cpu, u64 start, u64 size) {
    escapes_hold(cpu, start, size, 0, NULL);
}

RARE static void announce_if_shared(Cpu *cpu, Escape escape) {
    Allocation *holder = table_containing(cpu->table, escape.slot);
    if (holder && holder->is_shared)
        cpu->pins->on_sharing(escape.slot, untagged(escape.pointer.identity));
}

static void announce_escape(Cpu *cpu, Escape escape) {
    if (is_librarys(cpu, escape.slot))
        return;
    if (cpu->pins->watches_sharing)
        announce_if_shared(cpu, escape);
    if (cpu->wanted & EVENT_ESCAPE && escape.bytes == WHOLE)
        cpu->announce(EVENT_ESCAPE, untagged(escape.pointer.identity), escape.slot,
                      escape.pointer.bits);
}

/* Note a pointer that a bulk copy has put at a slot. The paper's tracking misses it. */
void escapes_carry(Cpu *cpu, u64 slot, Escape escape) {
    escape.slot = slot;
    escape.is_tracked = cpu->pins->is_exact || is_librarys(cpu, slot);
    record(cpu, escape);
    announce_escape(cpu, escape);
}

void escapes_copy(Cpu *cpu, u64 target, u64 source, u64 size) {
    if (!is_librarys(cpu, target) && quick_copy(cpu, target, source, size)) {
        memory_will_write(&cpu->memory, target, size);
        memmove(cpu->memory.data + target, cpu->memory.data + source, size);
        return;
    }
    BUFFER(held);
    escapes_hold(cpu, source, size, target, &held);
    if (has_trapped(cpu))
        return;
    escapes_clobber(cpu, target, size);
    memory_will_write(&cpu->memory, target, size);
    memmove(cpu->memory.data + target, cpu->memory.data + source, size);
    for (Escape *each = (Escape *)held.bytes; (u8 *)each < held.bytes + held.size; each++)
        escapes_carry(cpu, each->slot, *each);
}

/* Move bytes, along with the escapes that lie in them. */
void escapes_relocate(Cpu *cpu, u64 target, u64 source, u64 size) {
    BUFFER(held);
    Scan scan = scan_of(source, size);
    Escape escape;
    while (next_escape(cpu, &scan, &escape)) {
        forget(cpu, escape);
        if (lies_within(escape, source, size)) {
            escape.slot += target - source;
            memcpy(buffer_extend(cpu->state, &held, sizeof escape), &escape, sizeof escape);
        }
    }
    escapes_clobber(cpu, target, size);
    memory_move(&cpu->memory, target, source, size);
    for (Escape *each = (Escape *)held.bytes; (u8 *)each < held.bytes + held.size; each++)
        record(cpu, *each);
}

void escapes_patch(Cpu *cpu, u64 slot, u64 delta) {
    Escape escape = escape_at(cpu, slot);
    u64 bits = escape.pointer.bits + delta;
    if (!is_regular(escape))
        irregular_at(cpu, slot)->escape.pointer.bits = bits;
    memory_will_write(&cpu->memory, slot, 8);
    for (u64 i = 0; i < 8; i++) {
        if (escape.bytes >> i & 1)
            cpu->memory.data[slot + i] = bits >> 8 * i;
    }
}

/* Patch the shared library's pointers to the allocations that start in [start, end). */
void escapes_patch_library(Cpu *cpu, u64 start, u64 end, u64 delta) {
    const Memory *memory = &cpu->memory;
    Scan scan = scan_of(memory->library_start, memory->library_end - memory->library_start);
    Escape escape;
    while (next_escape(cpu, &scan, &escape)) {
        const Allocation *target = live_allocation(cpu->table, escape.pointer.identity);
        if (target && start <= target->address && target->address < end)
            escapes_patch(cpu, escape.slot, delta);
    }
}

static u64 written_bytes(const Memory *memory) {
    u64 chunks = 0;
    for (u64 i = 0; i < memory->total / CHUNK; i++)
        chunks += memory->chunks[i] != NEVER_WRITTEN;
    return chunks * CHUNK;
}

/* From now on, each allocation lists the slots that point to it. The lists are kept up to date only
 * until that has cost about as much as making them afresh, since there may never be another move.
 */
void escapes_index(Cpu *cpu) {
    AllocationTable *table = cpu->table;
    if (!table->is_indexed)
        table->index_price = cpu->memory.total / CHUNK / 16 + written_bytes(&cpu->memory) / 256;
    table->index_credit = LEAST_CREDIT + table->index_price + 2 * cpu->escapes->count + table->live;
    if (table->is_indexed)
        return;
    table->is_indexed = true;
    Scan scan = scan_of(0, cpu->memory.total);
    Escape escape;
    while (next_escape(cpu, &scan, &escape)) {
        Allocation *target = live_allocation(cpu->table, escape.pointer.identity);
        if (target)
            table_index_slot(cpu->table, target, escape.slot);
    }
}

/* The slots of the first `most` whole pointers that have a byte in a range. */
void escapes_list(Cpu *cpu, u64 start, u64 size, u64 most, Buffer *slots) {
    Scan scan = scan_of(start, size);
    Escape escape;
    while (slots->size / 8 < most && next_escape(cpu, &scan, &escape)) {
        if (escape.bytes == WHOLE)
            buffer_append(cpu->state, slots, escape.slot);
    }
}

/* What a load and a store do, once they have been allowed. None is of more than eight bytes. */

u64 peek_bits(Cpu *cpu, u64 at, u64 size) {
    u64 bits;
    memcpy(&bits, cpu->memory.data + at, 8); /* memory has a spare page at its end */
    return bits & EVERYTHING >> (64 - 8 * size);
}

HOT u64 read_bits(Cpu *cpu, u64 at, u64 size) {
    escapes_expose(cpu, at, size);
    return peek_bits(cpu, at, size);
}

/* The identity of a word that may be a pointer. Its bits are simply what memory holds. */
HOT Identity read_identity(Cpu *cpu, u64 slot) {
    u32 mark = cpu->memory.shadow[slot / 8];
    if (slot % 8 == 0 && mark != IRREGULAR)
        return mark;
    Escape escape = escape_at(cpu, slot);
    if (escape.bytes == WHOLE)
        return escape.pointer.identity;
    escapes_expose(cpu, slot, 8);
    return 0;
}

void write_bits(Cpu *cpu, u64 at, u64 size, u64 bits) {
    escapes_clobber(cpu, at, size);
    memory_will_write(&cpu->memory, at, size);
    for (u64 i = 0; i < size; i++)
        cpu->memory.data[at + i] = bits >> 8 * i;
}

void write_word(Cpu *cpu, u64 slot, u64 bits, Identity identity, bool is_tracked) {
    if (identity & NEGATED) {
        observe(cpu, identity);
        identity = 0;
    }
    if (has_trapped(cpu))
        return;
    Escape old = escape_at(cpu, slot);
    bool is_same = old.pointer.identity == identity && old.pointer.bits == bits;
    if (old.bytes == WHOLE && is_same && cpu->pins->is_exact)
        return;
    if (old.bytes == WHOLE)
        forget(cpu, old);
    else if (cpu->memory.shadow[slot / 8] || slot % 8)
        escapes_clobber(cpu, slot, 8);
    memory_will_write(&cpu->memory, slot, 8);
    memcpy(cpu->memory.data + slot, &bits, 8);
    if (identity) {
        Escape escape = {slot, {bits, identity}, WHOLE, is_tracked};
        record(cpu, escape);
        announce_escape(cpu, escape);
    }
}
