"""The rest of <string.h>, beside `strings.c` and `searches.c`."""

from __future__ import annotations

from carat_sim.libc.abi import Errno, Int, Ptr, Size, export
from carat_sim.libc.library import Libc
from carat_sim.machine.pointers import NULL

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
    length = _copy_bounded(c, buffer, error_message(errno), size)
    return 0 if length < size else Errno.ERANGE


@export()
def memccpy(c: Libc, target: Ptr, source: Ptr, byte: Int, size: Size) -> Ptr:
    length = c.memory.span(source, byte & 255, size)
    c.memory.copy(target, source, min(length + 1, size))
    return target + length + 1 if length < size else NULL


def _at(start: Ptr, offset: int) -> Ptr:
    return start + offset if offset >= 0 else NULL


@export()
def memmem(c: Libc, start: Ptr, size: Size, needle: Ptr, length: Size) -> Ptr:
    return _at(start, c.memory.read(start, size).find(c.memory.read(needle, length)))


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
def strcasestr(c: Libc, text: Ptr, needle: Ptr) -> Ptr:
    return _at(text, c.memory.string(text).lower().find(c.memory.string(needle).lower()))
