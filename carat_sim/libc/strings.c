/* The copies and fills of <string.h>. A returned pointer is an offset from an argument, so it keeps
 * its identity. */
#include "libc/strings.h"

void libc_memmove(Cpu *cpu) {
    copy_between(cpu, 0, 1, argument(cpu, 2));
}

void libc_mempcpy(Cpu *cpu) {
    libc_memmove(cpu);
    cpu->arguments[0].bits += argument(cpu, 2);
}

void libc_bcopy(Cpu *cpu) {
    copy_between(cpu, 1, 0, argument(cpu, 2));
}

void libc_memset(Cpu *cpu) {
    u64 size = argument(cpu, 2);
    user_fill(cpu, reach_by(cpu, 0, 0, size, WRITE), argument(cpu, 1), size, false);
}

void libc_bzero(Cpu *cpu) {
    u64 size = argument(cpu, 1);
    user_fill(cpu, reach_by(cpu, 0, 0, size, WRITE), 0, size, false);
}

/* Read at most `limit` bytes of an argument's string, and see that a null follows them. */
static u64 read_terminated(Cpu *cpu, u32 position, u64 limit, Buffer *text) {
    u64 length = read_string(cpu, position, limit, text);
    if (text->size == length)
        *(u8 *)buffer_extend(cpu->state, text, 1) = 0;
    return length;
}

/* Copy the second argument's string to an offset from the first. Returns its length. */
static u64 copy_string(Cpu *cpu, u64 offset, u64 limit) {
    BUFFER(text);
    u64 length = read_terminated(cpu, 1, limit, &text);
    write_by(cpu, 0, offset, text.bytes, text.size);
    return length;
}

void libc_strcpy(Cpu *cpu) {
    copy_string(cpu, 0, EVERYTHING);
}

void libc_stpcpy(Cpu *cpu) {
    cpu->arguments[0].bits += copy_string(cpu, 0, EVERYTHING);
}

void libc_strcat(Cpu *cpu) {
    copy_string(cpu, read_string(cpu, 0, EVERYTHING, NULL), EVERYTHING);
}

void libc_strncat(Cpu *cpu) {
    copy_string(cpu, read_string(cpu, 0, EVERYTHING, NULL), argument(cpu, 2));
}

/* The target is checked first, since its size is only the program's word. */
static u64 copy_padded(Cpu *cpu) {
    u64 size = argument(cpu, 2);
    BUFFER(text);
    u64 length = read_string(cpu, 1, size, &text);
    user_probe(cpu, reach_by(cpu, 0, 0, size, WRITE), size, WRITE);
    if (has_trapped(cpu))
        return 0;
    u64 padding = size - text.size;
    memset(buffer_extend(cpu->state, &text, padding), 0, padding);
    write_by(cpu, 0, 0, text.bytes, size);
    return length;
}

void libc_strncpy(Cpu *cpu) {
    copy_padded(cpu);
}

void libc_stpncpy(Cpu *cpu) {
    cpu->arguments[0].bits += copy_padded(cpu);
}

static void duplicate(Cpu *cpu, u64 limit) {
    BUFFER(text);
    read_terminated(cpu, 0, limit, &text);
    if (has_trapped(cpu))
        return;
    cpu->arguments[0] = heap_allocate(cpu, text.size, false, false);
    user_write(cpu, argument(cpu, 0), text.bytes, text.size);
}

void libc_strdup(Cpu *cpu) {
    duplicate(cpu, EVERYTHING);
}

void libc_strndup(Cpu *cpu) {
    duplicate(cpu, argument(cpu, 1));
}
