/* The most used of <string.h>. A returned pointer is an offset from an argument, so it keeps its
 * identity. A function first looks, to learn its answer, and then makes the accesses it needed. */
#include "libc/library.h"

void libc_memmove(Cpu *cpu) {
    u64 size = argument(cpu, 2);
    u64 source = reach_by(cpu, 1, 0, size, READ);
    user_copy(cpu, reach_by(cpu, 0, 0, size, WRITE), source, size, false);
}

void libc_memset(Cpu *cpu) {
    u64 size = argument(cpu, 2);
    user_fill(cpu, reach_by(cpu, 0, 0, size, WRITE), argument(cpu, 1), size, false);
}

/* Read an argument's string, of at most `limit` bytes, and return its length. */
static u64 read_string(Cpu *cpu, u32 position, u64 limit, Buffer *bytes) {
    u64 length = user_span(cpu, argument(cpu, position), 0, limit);
    read_by(cpu, position, 0, min(length + 1, limit), bytes);
    return length;
}

void libc_strlen(Cpu *cpu) {
    give(cpu, read_string(cpu, 0, EVERYTHING, NULL));
}

void libc_strnlen(Cpu *cpu) {
    give(cpu, read_string(cpu, 0, argument(cpu, 1), NULL));
}

/* The first argument becomes a pointer to one of its bytes, or else null. */
static void give_place(Cpu *cpu, bool is_found, u64 offset) {
    cpu->arguments[0].bits += offset;
    if (!is_found)
        give(cpu, 0);
}

void libc_memchr(Cpu *cpu) {
    u64 size = argument(cpu, 2);
    u64 length = user_span(cpu, argument(cpu, 0), argument(cpu, 1), size);
    read_by(cpu, 0, 0, min(length + 1, size), NULL);
    give_place(cpu, length < size, length);
}

void libc_strchr(Cpu *cpu) {
    u64 text = argument(cpu, 0);
    u8 wanted = argument(cpu, 1);
    u64 length = 0;
    u8 byte = 0;
    for (Sight sight = {0}; user_may_look(cpu, text, 1); length++, sight.length--) {
        if (!sight.length)
            sight = user_look(cpu, text + length);
        byte = *sight.bytes++;
        if (!byte || byte == wanted)
            break;
    }
    read_by(cpu, 0, 0, length + 1, NULL);
    give_place(cpu, byte == wanted, length);
}

/* How many bytes two ranges start with in common. The next two differ by `difference`. */
static u64 common_start(Cpu *cpu, u64 a, u64 b, u64 limit, bool are_strings, int *difference) {
    *difference = 0;
    for (u64 done = 0; done < limit;) {
        Sight first = user_look(cpu, a + done);
        Sight second = user_look(cpu, b + done);
        u64 length = min(min(first.length, second.length), limit - done);
        for (u64 i = 0; i < length; i++) {
            if (first.bytes[i] != second.bytes[i] || (are_strings && !first.bytes[i])) {
                *difference = first.bytes[i] - second.bytes[i];
                return done + i;
            }
        }
        done += length;
    }
    return limit;
}

void libc_memcmp(Cpu *cpu) {
    read_by(cpu, 0, 0, argument(cpu, 2), NULL);
    read_by(cpu, 1, 0, argument(cpu, 2), NULL);
    int difference = 0;
    if (!has_trapped(cpu))
        common_start(cpu, argument(cpu, 0), argument(cpu, 1), argument(cpu, 2), false, &difference);
    give(cpu, difference);
}

/* Only the bytes up to the first difference are read. */
static void compare_strings(Cpu *cpu, u64 limit) {
    u64 a = argument(cpu, 0);
    u64 b = argument(cpu, 1);
    if (!user_may_look(cpu, a, limit) || !user_may_look(cpu, b, limit))
        return;
    int difference;
    u64 size = min(common_start(cpu, a, b, limit, true, &difference) + 1, limit);
    read_by(cpu, 0, 0, size, NULL);
    read_by(cpu, 1, 0, size, NULL);
    give(cpu, difference);
}

void libc_strcmp(Cpu *cpu) {
    compare_strings(cpu, EVERYTHING);
}

void libc_strncmp(Cpu *cpu) {
    compare_strings(cpu, argument(cpu, 2));
}

/* Copy the second argument's string to an offset from the first. Returns its length. */
static u64 copy_string(Cpu *cpu, u64 offset) {
    BUFFER(text);
    u64 length = read_string(cpu, 1, EVERYTHING, &text);
    write_by(cpu, 0, offset, text.bytes, text.size);
    return length;
}

void libc_strcpy(Cpu *cpu) {
    copy_string(cpu, 0);
}

void libc_stpcpy(Cpu *cpu) {
    cpu->arguments[0].bits += copy_string(cpu, 0);
}

void libc_strcat(Cpu *cpu) {
    u64 length = read_string(cpu, 0, EVERYTHING, NULL);
    copy_string(cpu, length);
}

void libc_strdup(Cpu *cpu) {
    BUFFER(text);
    read_string(cpu, 0, EVERYTHING, &text);
    if (has_trapped(cpu))
        return;
    cpu->arguments[0] = heap_allocate(cpu, text.size, false, false);
    user_write(cpu, argument(cpu, 0), text.bytes, text.size);
}
