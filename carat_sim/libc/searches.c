/* The searches and comparisons of <string.h>. A function first looks, to learn its answer, and then
 * makes the accesses that it needed. */
#include "libc/strings.h"

void libc_strlen(Cpu *cpu) {
    give(cpu, read_string(cpu, 0, EVERYTHING, NULL));
}

void libc_strnlen(Cpu *cpu) {
    give(cpu, read_string(cpu, 0, argument(cpu, 1), NULL));
}

void libc_memchr(Cpu *cpu) {
    u64 size = argument(cpu, 2);
    u64 length = user_span(cpu, argument(cpu, 0), argument(cpu, 1), size);
    read_by(cpu, 0, 0, min(length + 1, size), NULL);
    give_place(cpu, length < size, length);
}

static void give_last_place(Cpu *cpu, const Buffer *bytes, u8 wanted) {
    u64 end = bytes->size;
    while (end && bytes->bytes[end - 1] != wanted)
        end--;
    give_place(cpu, end, end - 1);
}

void libc_memrchr(Cpu *cpu) {
    BUFFER(bytes);
    read_by(cpu, 0, 0, argument(cpu, 2), &bytes);
    give_last_place(cpu, &bytes, argument(cpu, 1));
}

void libc_strrchr(Cpu *cpu) {
    BUFFER(text);
    read_string(cpu, 0, EVERYTHING, &text);
    give_last_place(cpu, &text, argument(cpu, 1));
}

void libc_strstr(Cpu *cpu) {
    BUFFER(text);
    BUFFER(needle);
    u64 length = read_string(cpu, 0, EVERYTHING, &text);
    u64 size = read_string(cpu, 1, EVERYTHING, &needle);
    if (has_trapped(cpu))
        return;
    u64 at = 0;
    while (at + size <= length && memcmp(text.bytes + at, needle.bytes, size) != 0)
        at++;
    give_place(cpu, at + size <= length, at);
}

/* Read the first argument's string as far as a byte that stops it, or its end. */
typedef struct {
    u64 length;
    u8 stop;
} Prefix;

static Prefix read_until(Cpu *cpu, const bool stops[256]) {
    u64 text = argument(cpu, 0);
    Prefix prefix = {0};
    for (HostBytes ahead = {0}; user_may_look(cpu, text, 1); prefix.length++, ahead.length--) {
        if (!ahead.length)
            ahead = user_look(cpu, text + prefix.length);
        prefix.stop = *ahead.bytes++;
        if (!prefix.stop || stops[prefix.stop])
            break;
    }
    read_by(cpu, 0, 0, prefix.length + 1, NULL);
    return prefix;
}

static Prefix read_until_byte(Cpu *cpu) {
    bool stops[256] = {0};
    stops[(u8)argument(cpu, 1)] = true;
    return read_until(cpu, stops);
}

void libc_strchr(Cpu *cpu) {
    Prefix prefix = read_until_byte(cpu);
    give_place(cpu, prefix.stop == (u8)argument(cpu, 1), prefix.length);
}

void libc_strchrnul(Cpu *cpu) {
    give_place(cpu, true, read_until_byte(cpu).length);
}

/* Either the bytes of the second argument's string stop it, or all the others do. */
static Prefix read_until_set(Cpu *cpu, bool members_stop) {
    BUFFER(members);
    read_string(cpu, 1, EVERYTHING, &members);
    bool stops[256];
    memset(stops, !members_stop, sizeof stops);
    for (u64 i = 0; i < members.size; i++)
        stops[members.bytes[i]] = members_stop;
    return read_until(cpu, stops);
}

void libc_strspn(Cpu *cpu) {
    give(cpu, read_until_set(cpu, false).length);
}

void libc_strcspn(Cpu *cpu) {
    give(cpu, read_until_set(cpu, true).length);
}

void libc_strpbrk(Cpu *cpu) {
    Prefix prefix = read_until_set(cpu, true);
    give_place(cpu, prefix.stop, prefix.length);
}

typedef enum { AS_BYTES, AS_STRINGS, WITHOUT_CASE } Comparison;

static u8 compared_as(u8 byte, Comparison how) {
    return how == WITHOUT_CASE && byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte;
}

/* How many bytes the two arguments start with in common. The next two differ by `difference`. */
HOT static inline u64 common_start(Cpu *cpu, u64 limit, Comparison how, int *difference) {
    *difference = 0;
    for (u64 done = 0; done < limit;) {
        HostBytes first = user_look(cpu, argument(cpu, 0) + done);
        HostBytes second = user_look(cpu, argument(cpu, 1) + done);
        u64 length = min(min(first.length, second.length), limit - done);
        for (u64 i = 0; i < length; i++) {
            u8 a = compared_as(first.bytes[i], how);
            u8 b = compared_as(second.bytes[i], how);
            if (a != b || (how != AS_BYTES && !a)) {
                *difference = a - b;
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
        common_start(cpu, argument(cpu, 2), AS_BYTES, &difference);
    give(cpu, difference);
}

/* Only the bytes up to the first difference are read. */
HOT static inline void compare_strings(Cpu *cpu, u64 limit, Comparison how) {
    if (!user_may_look(cpu, argument(cpu, 0), limit) ||
        !user_may_look(cpu, argument(cpu, 1), limit))
        return;
    int difference;
    u64 size = min(common_start(cpu, limit, how, &difference) + 1, limit);
    read_by(cpu, 0, 0, size, NULL);
    read_by(cpu, 1, 0, size, NULL);
    give(cpu, difference);
}

void libc_strcmp(Cpu *cpu) {
    compare_strings(cpu, EVERYTHING, AS_STRINGS);
}

void libc_strncmp(Cpu *cpu) {
    compare_strings(cpu, argument(cpu, 2), AS_STRINGS);
}

void libc_strcasecmp(Cpu *cpu) {
    compare_strings(cpu, EVERYTHING, WITHOUT_CASE);
}

void libc_strncasecmp(Cpu *cpu) {
    compare_strings(cpu, argument(cpu, 2), WITHOUT_CASE);
}
