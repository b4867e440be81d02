/* The usual read and write of a stream on the console. `port.py` has every case. */
#include "kernel/files/terminal.h"
#include "kernel/process/scheduler.h"
#include "libc/library.h"

static bool is_staged(const Cpu *cpu, const Staged *staged, u64 descriptor) {
    return staged->context == cpu->context && staged->descriptor == (u32)descriptor;
}

/* How many bytes the read would give, or 0 if that depends on some that are not staged. */
static u64 next_line(const Console *console, u64 size) {
    u64 offset = console->consumed - console->input.start;
    if (offset >= console->input.length)
        return 0;
    const u8 *start = console->input.bytes + offset;
    u64 length = min(size, console->input.length - offset);
    const u8 *newline = memchr(start, '\n', length);
    if (newline)
        return newline + 1 - start;
    return length == size ? size : 0;
}

bool libc_read_is_usual(Cpu *cpu, u64 descriptor, u64 buffer, u64 size) {
    const Console *console = cpu->context->library->console;
    bool is_own = buffer >= LIBRARY_START;
    return is_own && is_staged(cpu, &console->input, descriptor) && next_line(console, size);
}

void libc_read(Cpu *cpu) {
    Console *console = cpu->context->library->console;
    u64 length = next_line(console, argument(cpu, 2));
    const u8 *line = console->input.bytes + (console->consumed - console->input.start);
    user_write(cpu, argument(cpu, 1), line, length);
    console->consumed += length;
    cpu->scheduler->clock.system_calls++;
    give(cpu, length);
}

static u64 cursor_at(Cpu *cpu, u64 address) {
    u64 cursor;
    memcpy(&cursor, user_look(cpu, address).bytes, sizeof cursor);
    return cursor;
}

bool libc_write_is_usual(Cpu *cpu, u64 descriptor, u64 cursor, u64 size) {
    const Staged *output = &cpu->context->library->console->output;
    bool fits = size <= STAGED_BYTES - output->length;
    return fits && is_staged(cpu, output, descriptor) && cursor_at(cpu, cursor) >= LIBRARY_START;
}

void libc_write(Cpu *cpu) {
    Staged *output = &cpu->context->library->console->output;
    u64 data = cursor_at(cpu, argument(cpu, 1));
    u64 size = argument(cpu, 2);
    user_load(cpu, data, output->bytes + output->length, size);
    user_write_int(cpu, argument(cpu, 1), data + size, sizeof data);
    output->length += size;
    cpu->holds_output = true;
    cpu->scheduler->clock.system_calls++;
    give(cpu, size);
}
