/* The allocation table (CARAT section 4.2): every heap block, global and stack, by identity and by
 * address. */
#include "runtime/marks.h"

enum { BATCHES_TOGETHER = 9 }; /* so many nearly fill a power of two bytes */

static u32 *bucket_for(AllocationTable *table, Identity identity) {
    return &table->buckets[identity & (table->bucket_count - 1)];
}

static void hash_entry(AllocationTable *table, u32 index) {
    Allocation *entry = entry_at(table, index);
    u32 *bucket = bucket_for(table, entry->identity);
    entry->next = *bucket;
    *bucket = index;
}

/* Every index is in use when this is called. */
static void double_buckets(AllocationTable *table) {
    if (table->buckets)
        state_give(table->state, table->buckets, table->bucket_count * sizeof(u32));
    table->bucket_count = max(2 * table->bucket_count, BATCH);
    table->buckets = state_take(table->state, table->bucket_count * sizeof(u32));
    for (u32 index = 1; index <= table->indexes_used; index++)
        hash_entry(table, index);
}

void table_init(AllocationTable *table, State *state) {
    table->state = table->by_address.state = table->pinned.state = state;
    table->freed_peaks.state = table->traces.by_hash.state = state;
    table->recently_freed = state_take(state, REMEMBERED_FREES * sizeof(u32));
    double_buckets(table);
}

static u32 take_index(AllocationTable *table) {
    u32 index = table->spare;
    if (index) {
        table->spare = entry_at(table, index)->next;
        return index;
    }
    if (table->indexes_used == table->bucket_count)
        double_buckets(table);
    index = ++table->indexes_used;
    u64 needed = (index / BATCH + 1) * sizeof(Batch);
    table->batches = state_fit(table->state, table->batches, &table->batches_capacity, needed);
    Batch *batch = &table->batches[index / BATCH];
    if (!batch->entries && index / BATCH % BATCHES_TOGETHER)
        batch->entries = batch[-1].entries + BATCH;
    else if (!batch->entries)
        batch->entries = state_take(table->state, sizeof(Allocation) * BATCH * BATCHES_TOGETHER);
    return index;
}

/* The link that leads to an entry, in its bucket's chain. */
static u32 *link_to(AllocationTable *table, Allocation *entry) {
    u32 *link = bucket_for(table, entry->identity);
    while (entry_at(table, *link) != entry)
        link = &entry_at(table, *link)->next;
    return link;
}

History *history_of(AllocationTable *table, Allocation *allocation) {
    u32 index = *link_to(table, allocation);
    Batch *batch = &table->batches[index / BATCH];
    if (!batch->histories)
        batch->histories = state_take(table->state, BATCH * sizeof(History));
    History *history = &batch->histories[index % BATCH];
    if (!allocation->has_history)
        *history = (History){0};
    allocation->has_history = true;
    return history;
}

Allocation *table_find(AllocationTable *table, Identity identity) {
    return allocation_of(table, identity);
}

static void add_node(State *state, Range **root, u64 start, u64 end) {
    Range *node = state_take(state, sizeof *node);
    *node = (Range){.start = start, .end = end};
    tree_insert(root, node);
}

static void remove_node(State *state, Range **root, u64 start, u64 end) {
    Range *node = tree_ceiling(root, start, end);
    tree_remove(root, node);
    state_give(state, node, sizeof *node);
}

static void rank(AllocationTable *table, Allocation *each) {
    if (table->is_ranked && each->address < SWAPPED)
        add_node(table->state, &table->ranking, ~each->escapes, each->identity);
}

static void unrank(AllocationTable *table, Allocation *each) {
    if (table->is_ranked && each->address < SWAPPED)
        remove_node(table->state, &table->ranking, ~each->escapes, each->identity);
}

/* An allocation is unlisted while its address changes, and is then listed again. */
void table_list(AllocationTable *table, Allocation *each) {
    if (each->identity <= table->listed_up_to)
        ranges_put(&table->by_address, each->address, each->address + 1, each->identity);
    if (each->is_pinned)
        ranges_put(&table->pinned, each->address, each->address + 1, each->identity);
    rank(table, each);
}

void table_unlist(AllocationTable *table, Allocation *each) {
    if (each->identity <= table->listed_up_to)
        ranges_drop(&table->by_address, ranges_at(&table->by_address, each->address));
    if (each->is_pinned)
        ranges_drop(&table->pinned, ranges_at(&table->pinned, each->address));
    unrank(table, each);
}

/* A stack has grown or shrunk at its lowest address. */
void table_set_extent(AllocationTable *table, Allocation *each, u64 address, u64 size) {
    table_unlist(table, each);
    each->address = address;
    each->size = size;
    table_list(table, each);
}

Allocation *table_add(AllocationTable *table, u64 address, u64 size) {
    u32 index = take_index(table);
    Allocation *entry = entry_at(table, index);
    *entry = (Allocation){address, size, .identity = ++table->total, .place = table->live};
    hash_entry(table, index);
    table->live++;
    table->peak = max(table->peak, table->live);
    u64 needed = table->live * sizeof(u32);
    table->list = state_fit(table->state, table->list, &table->list_capacity, needed);
    table->list[entry->place] = index;
    rank(table, entry);
    return entry;
}

/* A freed entry stays for a while, so that a fault report can still describe it. */
static void remember_freed(AllocationTable *table, u32 index) {
    u32 *oldest = &table->recently_freed[table->frees++ % REMEMBERED_FREES];
    u32 soon = table->recently_freed[(table->frees + 8) % REMEMBERED_FREES];
    if (soon) /* by now it has left the host's caches */
        __builtin_prefetch(entry_at(table, soon));
    if (*oldest) {
        Allocation *entry = entry_at(table, *oldest);
        *link_to(table, entry) = entry->next;
        entry->next = table->spare;
        table->spare = *oldest;
    }
    *oldest = index;
}

static void count_peak(AllocationTable *table, u64 peak) {
    Range *tally =
        ranges_hinted(&table->freed_peaks, &table->small_peaks[peak % SMALL_PEAKS], peak);
    if (!tally)
        tally = ranges_put(&table->freed_peaks, peak, peak + 1, 0);
    tally->value++;
}

static void drop_slots(AllocationTable *table, Allocation *entry) {
    History *history = entry->has_history ? history_of(table, entry) : NULL;
    while (history && history->slots)
        remove_node(table->state, &history->slots, 0, 0);
}

RARE static void drop_index(AllocationTable *table) {
    for (u64 place = 0; place < table->live; place++)
        drop_slots(table, entry_at(table, table->list[place]));
    table->is_indexed = false;
}

void table_remove(AllocationTable *table, Allocation *entry, u32 trace) {
    table_unlist(table, entry);
    u32 index = table->list[entry->place];
    u32 last = table->list[--table->live];
    table->list[entry->place] = last;
    entry_at(table, last)->place = entry->place;
    count_peak(table, entry->peak_escapes);
    drop_slots(table, entry);
    if (entry->marks)
        marks_drop(table->state, entry);
    entry->escapes = 0;
    entry->is_freed = true;
    entry->freed = trace;
    remember_freed(table, index);
}

/* A slot now points to an allocation. What is left of an overwritten pointer does not count. */
void table_gain(AllocationTable *table, Allocation *target, u64 slot, bool counts) {
    unrank(table, target);
    target->escapes += counts;
    if (table->counts_every_escape)
        target->peak_escapes += counts;
    else
        target->peak_escapes = max(target->peak_escapes, target->escapes);
    rank(table, target);
    if (table->is_indexed && !table->index_credit--)
        drop_index(table);
    if (table->is_indexed)
        add_node(table->state, &history_of(table, target)->slots, slot, slot);
}

void table_lose(AllocationTable *table, Allocation *target, u64 slot, bool counts) {
    unrank(table, target);
    target->escapes -= counts;
    rank(table, target);
    if (table->is_indexed)
        remove_node(table->state, &history_of(table, target)->slots, slot, slot);
}

/* While the table is being indexed: add a slot that has been counted already. */
void table_index_slot(AllocationTable *table, Allocation *target, u64 slot) {
    add_node(table->state, &history_of(table, target)->slots, slot, slot);
}

/* Most blocks die without ever being looked up by address, so new ones are listed only now. */
RangeMap *table_by_address(AllocationTable *table) {
    while (table->listed_up_to < table->total) {
        Allocation *each = live_allocation(table, ++table->listed_up_to);
        if (each)
            ranges_put(&table->by_address, each->address, each->address + 1, each->identity);
    }
    return &table->by_address;
}

Range *table_listed_from(AllocationTable *table, u64 address) {
    return ranges_from(table_by_address(table), address);
}

Allocation *table_containing(AllocationTable *table, u64 address) {
    Range *below = ranges_floor(table_by_address(table), address);
    Allocation *found = below ? allocation_of(table, below->value) : NULL;
    return found && address - found->address < max(found->size, 1) ? found : NULL;
}

/* The pinned allocation that an address is in, or else is just past the end of. */
Allocation *table_pinned_at(AllocationTable *table, u64 address) {
    Range *below = ranges_floor(&table->pinned, address);
    Allocation *found = below ? allocation_of(table, below->value) : NULL;
    return found && address - found->address <= found->size ? found : NULL;
}

/* Where a pointer came from. A pinned address is a plain number, which arithmetic may have turned
 * into another pinned allocation's. */
Allocation *table_owner(AllocationTable *table, Value pointer) {
    Allocation *named = allocation_of(table, pointer.identity);
    if (named && !named->is_pinned)
        return named;
    Allocation *pinned = table_pinned_at(table, pointer.bits);
    if (pointer.identity)
        return pinned ? pinned : named;
    bool is_inside = pinned && pointer.bits - pinned->address < pinned->size;
    return is_inside ? pinned : table_containing(table, pointer.bits);
}

/* How far an allocation has moved since it was made. */
i64 distance_moved(Cpu *cpu, Identity identity) {
    Allocation *allocation = allocation_of(cpu->table, identity);
    return allocation && allocation->has_history ? history_of(cpu->table, allocation)->shift : 0;
}

/* A form of a pointer that no move changes, for the kernel and the library to keep. */
Value handle_of(Cpu *cpu, Value pointer) {
    Allocation *owner = table_owner(cpu->table, pointer);
    if (!owner)
        return pointer;
    i64 shift = owner->has_history ? history_of(cpu->table, owner)->shift : 0;
    return (Value){pointer.bits - shift, owner->identity};
}

/* The allocation in memory that has the most escapes. */
Identity table_most_escaped(AllocationTable *table) {
    bool was_ranked = table->is_ranked;
    table->is_ranked = true;
    for (u64 place = 0; !was_ranked && place < table->live; place++)
        rank(table, entry_at(table, table->list[place]));
    Range *first = tree_ceiling(&table->ranking, 0, 0);
    return first ? first->end : 0;
}

Identity table_identity_at(AllocationTable *table, u64 place) {
    return entry_at(table, table->list[place])->identity;
}

/* The live allocation of a kind that was made last. */
Identity table_newest(AllocationTable *table, u16 kind) {
    Identity newest = 0;
    for (u64 place = 0; place < table->live; place++) {
        Allocation *each = entry_at(table, table->list[place]);
        if (each->kind == kind)
            newest = max(newest, each->identity);
    }
    return newest;
}

void table_list_live(Cpu *cpu, Buffer *identities) {
    for (u64 place = 0; place < cpu->table->live; place++)
        buffer_append(cpu->state, identities, table_identity_at(cpu->table, place));
}

/* The process that made each, without most of the repeats. */
void table_list_owners(Cpu *cpu, Buffer *processes) {
    u32 last = 0;
    for (u64 place = 0; place < cpu->table->live; place++) {
        u32 process = entry_at(cpu->table, cpu->table->list[place])->process;
        if (process != last)
            buffer_append(cpu->state, processes, process);
        last = process;
    }
}

void table_list_peaks(Cpu *cpu, Buffer *peaks) {
    AllocationTable *table = cpu->table;
    for (u64 place = 0; place < table->live; place++)
        buffer_append(table->state, peaks, entry_at(table, table->list[place])->peak_escapes);
}

void table_list_between(Cpu *cpu, u64 start, u64 end, Buffer *identities) {
    AllocationTable *table = cpu->table;
    for (Range *each = table_listed_from(table, start); each && each->start < end;
         each = each->next)
        buffer_append(table->state, identities, each->value);
}
