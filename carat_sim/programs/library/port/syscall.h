/* The way into the kernel. musl expects a failure to come back as a negated errno. */
#pragma once
#include <errno.h>
#include <sys/syscall.h>

long syscall(long number, ...);

static inline long negated(long result) {
    return result == -1 ? -errno : result;
}

#define __syscall(...) negated(syscall(__VA_ARGS__))
#define __syscall_ret(result) ((result) < 0 ? (errno = -(result), -1) : (result))
#define __sys_open(...) __syscall(SYS_open, __VA_ARGS__)
