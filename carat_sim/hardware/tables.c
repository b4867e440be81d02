/* Kernel memory for a back end's tables. Every reference to it is counted as it is made. */
#include "hardware/tables.h"

static SpareTables *spare_tables(TableMemory *memory, u64 size) {
    Range *known = ranges_at(&memory->spare, size);
    if (!known) {
        SpareTables *spare = state_take(memory->state, sizeof *spare);
        known = ranges_put(&memory->spare, size, size + 1, (u64)spare);
    }
    return (SpareTables *)known->value;
}

static void keep_spare(TableMemory *memory, SpareTables *spare, u64 address) {
    u64 needed = (spare->count + 1) * sizeof address;
    spare->addresses = state_fit(memory->state, spare->addresses, &spare->capacity, needed);
    spare->addresses[spare->count++] = address;
}

/* Zeroed, and aligned to its size up to a page. */
u64 tables_allocate(TableMemory *memory, u64 size) {
    memory->in_use += size;
    memory->peak = max(memory->peak, memory->in_use);
    SpareTables *spare = spare_tables(memory, size);
    if (!spare->count) {
        u64 start = memory->size;
        u64 batch = round_up(size, PAGE);
        memory->size += batch;
        memory->data = state_fit(memory->state, memory->data, &memory->capacity, memory->size);
        for (u64 left = batch / size; left; left--)
            keep_spare(memory, spare, start + (left - 1) * size);
    }
    return spare->addresses[--spare->count];
}

void tables_free(TableMemory *memory, u64 address, u64 size) {
    memory->in_use -= size;
    memset(memory->data + address, 0, size);
    keep_spare(memory, spare_tables(memory, size), address);
}

void tables_copy(TableMemory *memory, u64 target, u64 source, u64 width, u64 count) {
    count_references(memory, UPDATE_REFS, source, width, count);
    count_references(memory, UPDATE_REFS, target, width, count);
    memmove(memory->data + target, memory->data + source, width * count);
}

/* A reference by a back end that is written in Python, which keeps its own counts. */
u8 *tables_touch(TableMemory *memory, u64 address, u64 width) {
    count_references(memory, OTHER_REFS, address, width, 1);
    return memory->data + address;
}
