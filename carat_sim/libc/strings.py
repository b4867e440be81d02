"""The rest of <string.h>, beside `strings.c` and `searches.c`."""

from __future__ import annotations

import re
from functools import cache

from carat_sim.compiler.clang import ZIG_FOLDER
from carat_sim.libc.abi import Errno, Int, Ptr, Size, export
from carat_sim.libc.library import Libc
from carat_sim.machine.pointers import NULL


@cache
def _musls_messages() -> dict[str, str]:
    text = (ZIG_FOLDER / "lib/libc/musl/src/errno/__strerror.h").read_text(encoding="utf-8")
    return dict(re.findall(r'^E\((\w+),\s*"(.*)"\)', text, re.MULTILINE))


def error_message(c: Libc, number: int) -> bytes:
    known = next((each for each in Errno if each == number), None)
    if c.is_like_musl:
        messages = _musls_messages()
        return messages.get(known.name if known else "0", messages["0"]).encode()
    if known:
        return known.message.encode()
    return b"Unknown error %d" % number if number else b"Success"


@export()
def strerror(c: Libc, errno: Int) -> Ptr:
    return c.static(f"strerror {errno}", error_message(c, errno) + b"\0")


@export()
def strerror_r(c: Libc, errno: Int, buffer: Ptr, size: Size) -> Int:
    length = _copy_bounded(c, buffer, error_message(c, errno), size)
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
