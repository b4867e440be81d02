/* Bulk work on physical memory. A chunk that was never written is left alone wherever it can be,
 * so that the host need not commit it. */
#include "machine/memory.h"

enum { JUNK = 0xA5 };

void memory_will_write(Memory *memory, u64 at, u64 size) {
    for (u64 chunk = at / CHUNK; chunk * CHUNK < at + size; chunk++)
        memory->chunks[chunk] = CHANGED;
}

void memory_fill(Memory *memory, u64 at, u64 size, u8 byte) {
    while (size) {
        u64 length = in_first_chunk(at, size);
        if (byte || memory->chunks[at / CHUNK] != NEVER_WRITTEN) {
            memory->chunks[at / CHUNK] = CHANGED;
            memset(memory->data + at, byte, length);
        }
        at += length;
        size -= length;
    }
}

static bool is_blank_chunk(Memory *memory, u64 at) {
    u64 last = at + CHUNK - 1;
    if (memory->chunks[at / CHUNK] == NEVER_WRITTEN &&
        memory->chunks[last / CHUNK] == NEVER_WRITTEN)
        return true;
    const u8 *bytes = memory->data + at;
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, CHUNK - 1) == 0;
}

static void move_piece(Memory *memory, u64 target, u64 source, u64 size) {
    if (size == CHUNK && is_blank_chunk(memory, source)) {
        memory_fill(memory, target, size, 0);
        return;
    }
    memory_will_write(memory, target, size);
    memmove(memory->data + target, memory->data + source, size);
    u64 junk_start = target < source ? max(source, target + size) : source;
    u64 junk_end = target < source ? source + size : min(source + size, target);
    memory_fill(memory, junk_start, junk_end - junk_start, JUNK);
}

/* Copy bytes, and leave junk behind, so that a missed pointer shows at once. */
void memory_move(Memory *memory, u64 target, u64 source, u64 size) {
    u64 pieces = round_up(size, CHUNK) / CHUNK;
    for (u64 done = 0; done < pieces; done++) {
        u64 offset = CHUNK * (target < source ? done : pieces - 1 - done);
        move_piece(memory, target + offset, source + offset, min(CHUNK, size - offset));
    }
}
