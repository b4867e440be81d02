/* Integers from strings. */
#include "libc/library.h"

enum { NO_DIGIT = 36 };

typedef struct {
    u64 magnitude;
    bool is_negative, is_too_large;
    u64 used; /* bytes, or 0 if there is no number */
} Parsed;

/* It only looks. The access is made, and checked, once its length is known. */
static u8 byte_at(Cpu *cpu, u64 offset) {
    return *user_look(cpu, argument(cpu, 0) + offset).bytes;
}

static u32 digit_of(u8 byte) {
    if (byte >= '0' && byte <= '9')
        return byte - '0';
    u8 lower = byte | 0x20;
    return lower >= 'a' && lower <= 'z' ? lower - 'a' + 10 : NO_DIGIT;
}

static bool is_blank(u8 byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static Parsed parse(Cpu *cpu, u32 base) {
    Parsed parsed = {0};
    u64 at = 0;
    while (is_blank(byte_at(cpu, at)))
        at++;
    parsed.is_negative = byte_at(cpu, at) == '-';
    if (parsed.is_negative || byte_at(cpu, at) == '+')
        at++;
    bool has_zero = byte_at(cpu, at) == '0';
    bool has_prefix =
        has_zero && (byte_at(cpu, at + 1) | 0x20) == 'x' && digit_of(byte_at(cpu, at + 2)) < 16;
    if (has_prefix && (base == 0 || base == 16)) {
        base = 16;
        at += 2;
    } else if (base == 0) {
        base = has_zero ? 8 : 10;
    }
    for (u32 digit; (digit = digit_of(byte_at(cpu, at))) < base; parsed.used = ++at) {
        parsed.is_too_large |= __builtin_mul_overflow(parsed.magnitude, base, &parsed.magnitude);
        parsed.is_too_large |= __builtin_add_overflow(parsed.magnitude, digit, &parsed.magnitude);
    }
    return parsed;
}

static void convert(Cpu *cpu, bool has_end, u32 base, bool is_signed) {
    if (base == 1 || base > NO_DIGIT) {
        cpu->context->library->set_errno(BAD_ARGUMENT);
        give(cpu, 0);
        return;
    }
    if (!user_may_look(cpu, argument(cpu, 0), 1))
        return;
    Parsed parsed = parse(cpu, base);
    Value text = cpu->arguments[0];
    read_by(cpu, 0, 0, parsed.used + 1, NULL);
    if (has_end && argument(cpu, 1) && !has_trapped(cpu))
        user_write_pointer(cpu, reach_by(cpu, 1, 0, sizeof(u64), WRITE), text.bits + parsed.used,
                           text.identity, true);
    if (has_trapped(cpu))
        return;
    u64 most = is_signed ? (u64)INT64_MAX + parsed.is_negative : UINT64_MAX;
    if (parsed.is_too_large || parsed.magnitude > most) {
        cpu->context->library->set_errno(OUT_OF_RANGE);
        give(cpu, most);
    } else {
        give(cpu, parsed.is_negative ? -parsed.magnitude : parsed.magnitude);
    }
}

void libc_strtol(Cpu *cpu) {
    convert(cpu, true, (u32)argument(cpu, 2), true);
}

void libc_strtoul(Cpu *cpu) {
    convert(cpu, true, (u32)argument(cpu, 2), false);
}

void libc_atol(Cpu *cpu) {
    convert(cpu, false, 10, true);
}

void libc_atoi(Cpu *cpu) {
    libc_atol(cpu);
    give(cpu, (int32_t)argument(cpu, 0));
}
