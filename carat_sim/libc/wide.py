"""Wide characters as far as <stdlib.h> and printf need them. The multibyte encoding is UTF-8."""

from __future__ import annotations

import re
from contextlib import suppress

from carat_sim.libc.abi import CError, Errno, Int, Ptr, Size, UInt, export
from carat_sim.libc.library import Libc
from carat_sim.machine.pointers import NULL, WORD

_WIDE_STRING = re.compile(rb"(?:(?!\0\0\0\0)....)*+", re.DOTALL)


def encode(character: int) -> bytes:
    try:
        return chr(character).encode()
    except (ValueError, OverflowError):
        raise CError(Errno.EILSEQ) from None


def narrow(c: Libc, text: Ptr, limit: int) -> tuple[bytes, bool]:
    """The whole characters that fit in `limit` bytes, and whether that is all of them."""
    data = bytearray()
    while len(data) < limit and (character := c.memory.read_int(text, 4, False)):
        if len(data) + len(encoded := encode(character)) > limit:
            return bytes(data), False
        data += encoded
        text += 4
    return bytes(data), len(data) < limit


@export()
def wcslen(c: Libc, text: Ptr) -> Size:
    length = len(c.memory.look(text, _WIDE_STRING))
    c.memory.read(text, length + 4)
    return length // 4


@export()
def wctomb(c: Libc, buffer: Ptr, character: UInt) -> Int:
    if not buffer:
        return 0
    c.memory.write(buffer, data := encode(character))
    return len(data)


@export()
def mbtowc(c: Libc, target: Ptr, text: Ptr, limit: Size) -> Int:
    if not text:
        return 0
    for size in range(1, min(limit, 4) + 1):
        with suppress(UnicodeDecodeError):
            character = ord(c.memory.read(text, size).decode())
            if target:
                c.memory.write_int(target, 4, character)
            return size if character else 0
    raise CError(Errno.EILSEQ)


@export()
def mblen(c: Libc, text: Ptr, limit: Size) -> Int:
    return mbtowc(c, NULL, text, limit)


@export(fails_with=-1)
def mbstowcs(c: Libc, target: Ptr, text: Ptr, limit: Size) -> Size:
    try:
        decoded = c.memory.string(text).decode()
    except UnicodeDecodeError:
        raise CError(Errno.EILSEQ) from None
    if not target:
        return len(decoded)
    c.memory.write(target, (decoded + "\0")[:limit].encode("utf-32-le"))
    return min(len(decoded), limit)


@export(fails_with=-1)
def wcstombs(c: Libc, target: Ptr, text: Ptr, limit: Size) -> Size:
    data, complete = narrow(c, text, limit if target else WORD)
    if target:
        c.memory.write(target, data + b"\0" * complete)
    return len(data)


@export()
def setlocale(c: Libc) -> Ptr:
    return c.static("setlocale", b"C\0")
