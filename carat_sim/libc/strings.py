"""The rest of <string.h>, beside `strings.c`."""

from __future__ import annotations

import re
from functools import lru_cache

from carat_sim.libc import heap
from carat_sim.libc.abi import Errno, Int, Ptr, Size, export
from carat_sim.libc.library import Libc
from carat_sim.machine.pointers import NULL, WORD, Access

_MESSAGES: dict[int, str] = {
    0: "No error information",
    Errno.EPERM: "Operation not permitted",
    Errno.ENOENT: "No such file or directory",
    Errno.ESRCH: "No such process",
    Errno.EINTR: "Interrupted system call",
    Errno.EIO: "I/O error",
    Errno.ENXIO: "No such device or address",
    Errno.E2BIG: "Argument list too long",
    Errno.ENOEXEC: "Exec format error",
    Errno.ECHILD: "No child process",
    Errno.EXDEV: "Cross-device link",
    Errno.EMFILE: "No file descriptors available",
    Errno.ENOTTY: "Not a tty",
    Errno.ENAMETOOLONG: "Filename too long",
    Errno.ENOSYS: "Function not implemented",
    Errno.ENOTEMPTY: "Directory not empty",
    Errno.EBADF: "Bad file descriptor",
    Errno.EAGAIN: "Resource temporarily unavailable",
    Errno.ENOMEM: "Out of memory",
    Errno.EACCES: "Permission denied",
    Errno.EFAULT: "Bad address",
    Errno.EBUSY: "Resource busy",
    Errno.EEXIST: "File exists",
    Errno.ENODEV: "No such device",
    Errno.ENOTDIR: "Not a directory",
    Errno.EISDIR: "Is a directory",
    Errno.EINVAL: "Invalid argument",
    Errno.ENOSPC: "No space left on device",
    Errno.ESPIPE: "Invalid seek",
    Errno.EPIPE: "Broken pipe",
    Errno.EDOM: "Domain error",
    Errno.ERANGE: "Result not representable",
    Errno.EDEADLK: "Resource deadlock would occur",
    Errno.EILSEQ: "Illegal byte sequence",
    Errno.ETIMEDOUT: "Operation timed out",
}


def error_message(errno: int) -> bytes:
    return _MESSAGES.get(errno, _MESSAGES[0]).encode()


@export()
def strerror(c: Libc, errno: Int) -> Ptr:
    return c.static(f"strerror {errno if errno in _MESSAGES else 0}", error_message(errno) + b"\0")


@export()
def strerror_r(c: Libc, errno: Int, buffer: Ptr, size: Size) -> Int:
    return Errno.ERANGE * (_copy_bounded(c, buffer, error_message(errno), size) >= size)


@export()
def mempcpy(c: Libc, target: Ptr, source: Ptr, size: Size) -> Ptr:
    c.memory.copy(target, source, size)
    return target + size


@export()
def bcopy(c: Libc, source: Ptr, target: Ptr, size: Size) -> None:
    c.memory.copy(target, source, size)


@export()
def memccpy(c: Libc, target: Ptr, source: Ptr, byte: Int, size: Size) -> Ptr:
    length = c.memory.span(source, byte & 255, size)
    c.memory.copy(target, source, min(length + 1, size))
    return target + length + 1 if length < size else NULL


@export("explicit_bzero")
def bzero(c: Libc, target: Ptr, size: Size) -> None:
    c.memory.fill(target, 0, size)


def _difference(a: bytes, b: bytes) -> int:
    return (
        0 if a == b else next(x - y for x, y in zip(a + b"\0", b + b"\0", strict=False) if x != y)
    )


def _at(start: Ptr, offset: int) -> Ptr:
    return start + offset if offset >= 0 else NULL


@export()
def memrchr(c: Libc, start: Ptr, byte: Int, size: Size) -> Ptr:
    return _at(start, c.memory.read(start, size).rfind(byte & 255))


@export()
def memmem(c: Libc, start: Ptr, size: Size, needle: Ptr, length: Size) -> Ptr:
    return _at(start, c.memory.read(start, size).find(c.memory.read(needle, length)))


@export()
def stpncpy(c: Libc, target: Ptr, source: Ptr, size: Size) -> Ptr:
    text = c.memory.string(source, size)
    c.memory.probe(target, size, Access.WRITE)
    c.memory.write(target, text.ljust(size, b"\0"))
    return target + len(text)


@export()
def strncpy(c: Libc, target: Ptr, source: Ptr, size: Size) -> Ptr:
    stpncpy(c, target, source, size)
    return target


def _copy_bounded(c: Libc, target: Ptr, text: bytes, size: int) -> int:
    if size:
        c.memory.write(target, text[: size - 1] + b"\0")
    return len(text)


@export("strxfrm")
def strlcpy(c: Libc, target: Ptr, source: Ptr, size: Size) -> Size:
    return _copy_bounded(c, target, c.memory.string(source), size)


@export()
def strlcat(c: Libc, target: Ptr, source: Ptr, size: Size) -> Size:
    length = len(c.memory.string(target, size))
    return length + strlcpy(c, target + length, source, size - length)


@export()
def strncat(c: Libc, target: Ptr, source: Ptr, limit: Size) -> Ptr:
    c.memory.write(target + len(c.memory.string(target)), c.memory.string(source, limit) + b"\0")
    return target


def _compare_without_case(c: Libc, a: Ptr, b: Ptr, limit: int) -> int:
    """Only the bytes up to the first difference are read."""
    size = 32
    while True:
        size = min(size * 4, limit)
        x, y = (c.memory.peek_string(each, size).lower() for each in (a, b))
        if x != y or len(x) < size or size == limit:
            break
    same = len(x) if x == y else next(i for i in range(size) if x[i : i + 1] != y[i : i + 1])
    for each in (a, b):
        c.memory.read(each, min(same + 1, limit))
    return _difference(x[same : same + 1], y[same : same + 1])


@export()
def strcasecmp(c: Libc, a: Ptr, b: Ptr) -> Int:
    return _compare_without_case(c, a, b, WORD)


@export()
def strncasecmp(c: Libc, a: Ptr, b: Ptr, limit: Size) -> Int:
    return _compare_without_case(c, a, b, limit)


@lru_cache(maxsize=256)
def _run_of(members: bytes, inside: bool) -> re.Pattern[bytes]:
    allowed = bytes(byte for byte in range(1, 256) if (byte in members) == inside)
    return re.compile(b"[" + re.escape(allowed) + b"]*" if allowed else b"")


def _scan(c: Libc, text: Ptr, pattern: re.Pattern[bytes]) -> tuple[int, int]:
    """How far a pattern matches, and the byte that stops it."""
    length = len(c.memory.look(text, pattern))
    return length, c.memory.read(text, length + 1)[-1]


@export()
def strspn(c: Libc, text: Ptr, members: Ptr) -> Size:
    return _scan(c, text, _run_of(c.memory.string(members), True))[0]


@export()
def strcspn(c: Libc, text: Ptr, members: Ptr) -> Size:
    return _scan(c, text, _run_of(c.memory.string(members), False))[0]


@export()
def strpbrk(c: Libc, text: Ptr, members: Ptr) -> Ptr:
    length, stop = _scan(c, text, _run_of(c.memory.string(members), False))
    return text + length if stop else NULL


@export()
def strchrnul(c: Libc, text: Ptr, byte: Int) -> Ptr:
    return text + _scan(c, text, _run_of(bytes([byte & 255]), False))[0]


@export("rindex")
def strrchr(c: Libc, text: Ptr, byte: Int) -> Ptr:
    return _at(text, (c.memory.string(text) + b"\0").rfind(byte & 255))


@export()
def strstr(c: Libc, text: Ptr, needle: Ptr) -> Ptr:
    return _at(text, c.memory.string(text).find(c.memory.string(needle)))


@export()
def strcasestr(c: Libc, text: Ptr, needle: Ptr) -> Ptr:
    return _at(text, c.memory.string(text).lower().find(c.memory.string(needle).lower()))


@export()
def strndup(c: Libc, text: Ptr, limit: Size) -> Ptr:
    return heap.duplicate(c, c.memory.string(text, limit))
