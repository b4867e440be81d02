/* <ctype.h>, in the C locale. */
#include "libc/library.h"

static bool is_between(const Cpu *cpu, u32 first, u32 last) {
    return (u32)argument(cpu, 0) - first <= last - first;
}

static bool is_letter(const Cpu *cpu) {
    return is_between(cpu, 'A', 'Z') || is_between(cpu, 'a', 'z');
}

void libc_isalpha(Cpu *cpu) {
    give(cpu, is_letter(cpu));
}

void libc_isdigit(Cpu *cpu) {
    give(cpu, is_between(cpu, '0', '9'));
}

void libc_isalnum(Cpu *cpu) {
    give(cpu, is_letter(cpu) || is_between(cpu, '0', '9'));
}

void libc_isspace(Cpu *cpu) {
    give(cpu, is_between(cpu, ' ', ' ') || is_between(cpu, '\t', '\r'));
}

void libc_ispunct(Cpu *cpu) {
    give(cpu, is_between(cpu, '!', '~') && !is_letter(cpu) && !is_between(cpu, '0', '9'));
}

void libc_islower(Cpu *cpu) {
    give(cpu, is_between(cpu, 'a', 'z'));
}

void libc_isupper(Cpu *cpu) {
    give(cpu, is_between(cpu, 'A', 'Z'));
}

void libc_isxdigit(Cpu *cpu) {
    give(cpu, is_between(cpu, '0', '9') || is_between(cpu, 'A', 'F') || is_between(cpu, 'a', 'f'));
}

void libc_isblank(Cpu *cpu) {
    give(cpu, is_between(cpu, ' ', ' ') || is_between(cpu, '\t', '\t'));
}

void libc_isgraph(Cpu *cpu) {
    give(cpu, is_between(cpu, '!', '~'));
}

void libc_isprint(Cpu *cpu) {
    give(cpu, is_between(cpu, ' ', '~'));
}

void libc_iscntrl(Cpu *cpu) {
    give(cpu, is_between(cpu, 0, 127) && !is_between(cpu, ' ', '~'));
}

void libc_isascii(Cpu *cpu) {
    give(cpu, is_between(cpu, 0, 127));
}

void libc_tolower(Cpu *cpu) {
    give(cpu, argument(cpu, 0) + (is_between(cpu, 'A', 'Z') ? 'a' - 'A' : 0));
}

void libc_toupper(Cpu *cpu) {
    give(cpu, argument(cpu, 0) - (is_between(cpu, 'a', 'z') ? 'a' - 'A' : 0));
}
