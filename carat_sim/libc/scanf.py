"""The scanf family. Input is only looked at until the whole call is known to complete."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from carat_sim.libc import decimals, heap, numbers, stdio
from carat_sim.libc.abi import EOF, define
from carat_sim.libc.library import Libc
from carat_sim.libc.printf import SIZES
from carat_sim.libc.varargs import Listed, Varargs
from carat_sim.machine import floats
from carat_sim.machine.pointers import NULL, WORD, Pointer

_ITEM = re.compile(
    rb"(\s+)|%(\*?)(\d{0,10})(m?)(hh|ll|[hljztqL]|)(\[\^?\]?[^\]]*\]|.)|(.)", re.DOTALL
)
_SPACE = re.compile(rb"\s*")
_BASES = {b"d": 10, b"u": 10, b"i": 0, b"o": 8, b"x": 16, b"X": 16, b"p": 16}
# Each of these matches every start of a valid field, so a field ends where it stops matching.
_WORD = re.compile(rb"\S*")
_ANYTHING = re.compile(rb".*", re.DOTALL)
_DIGITS = {
    0: re.compile(rb"[-+]?(?:0[xX][0-9a-fA-F]*|0[0-7]*|\d*)"),
    8: re.compile(rb"[-+]?[0-7]*"),
    10: re.compile(rb"[-+]?\d*"),
    16: re.compile(rb"[-+]?(?:0[xX])?[0-9a-fA-F]*"),
}
_REAL = re.compile(
    rb"[-+]?(?:0x[0-9a-f]*\.?[0-9a-f]*(?:p[-+]?\d*)?|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d*)?"
    rb"|i(?:n(?:f(?:i(?:n(?:i(?:ty?)?)?)?)?)?)?|n(?:an?)?|\.|)",
    re.IGNORECASE,
)

Peek = Callable[[int, int], bytes]


class _Input:
    def __init__(self, peek: Peek) -> None:
        self._peek = peek
        self._seen = b""
        self.at = 0

    def _more(self) -> bool:
        more = self._peek(len(self._seen), 64 + len(self._seen))
        self._seen += more
        return bool(more)

    @property
    def is_over(self) -> bool:
        return self.at == len(self._seen) and not self._more()

    def take(self, pattern: re.Pattern[bytes], width: int = WORD >> 2) -> bytes:
        while True:
            match = pattern.match(self._seen, self.at, self.at + width)
            assert match
            if match.end() < len(self._seen) or len(match[0]) == width or not self._more():
                self.at = match.end()
                return match[0]


def _scan(c: Libc, source: _Input, template: bytes, arguments: Varargs) -> int:
    assigned = 0
    for item in _ITEM.finditer(template):
        space, skipped, width, allocates, length, conversion, literal = item.groups(b"")
        if space or (conversion and conversion[:1] not in b"c[n"):
            source.take(_SPACE)
        if conversion == b"n" and not skipped:
            c.memory.write_int(arguments.word(), SIZES[length.decode()], source.at)
        if space or conversion == b"n":
            continue
        if source.is_over:
            return assigned or EOF
        if literal or conversion == b"%":
            if not source.take(re.compile(re.escape(literal or b"%") + b"?"), 1):
                break
        elif (data := _field(source, conversion, int(width or 0), length.decode())) is None:
            break
        elif allocates and not skipped:
            c.memory.write_pointer(arguments.word(), heap.duplicate(c, data))
            assigned += 1
        elif not skipped:
            _assign(c, arguments.word(), data, conversion)
            assigned += 1
    return assigned


def _assign(c: Libc, target: Pointer, data: bytes, conversion: bytes) -> None:
    if conversion == b"p":  # find its allocation again, which printing it may not have pinned
        address = int.from_bytes(data, "little")
        origin = c.table.containing(address)
        c.memory.write_pointer(target, Pointer(address, origin.identity if origin else 0))
    else:
        c.memory.write(target, data)


def _field(source: _Input, conversion: bytes, width: int, length: str) -> bytes | None:
    """The bytes to store for one conversion, or None if the input does not match."""
    limit = width or (1 if conversion == b"c" else WORD >> 2)
    if conversion == b"c":
        data = source.take(_ANYTHING, limit)
        return data if len(data) == limit else None
    if conversion == b"s" or len(conversion) > 1:
        data = source.take(_WORD if conversion == b"s" else _scan_set(conversion[1:-1]), limit)
        return data + b"\0" if data else None
    if conversion in _BASES:
        value, used = numbers.parse_integer(
            source.take(_DIGITS[_BASES[conversion]], limit), _BASES[conversion]
        )
        size = 8 if conversion == b"p" else SIZES[length]
        return (value % (1 << 8 * size)).to_bytes(size, "little") if used else None
    if conversion.lower() in b"aefg" and (match := decimals.REAL.match(source.take(_REAL, limit))):
        bits = {"l": 64, "L": 80}.get(length, 32)
        return floats.to_bits(decimals.parse(match, bits)[0], bits).to_bytes(bits // 8, "little")
    return None


def _scan_set(members: bytes) -> re.Pattern[bytes]:
    negated = members.startswith(b"^")
    chosen = set[int]()
    for low, high, single in re.findall(rb"(.)-(.)|(.)", members[negated:], re.DOTALL):
        chosen.update(single or range(low[0], high[0] + 1))
    allowed = bytes(byte for byte in range(256) if (byte in chosen) != negated)
    return re.compile(b"[" + re.escape(allowed) + b"]*" if allowed else b"")


def _read(origin: str, c: Libc, *arguments: Any) -> int:
    *source, template, rest = arguments
    text = c.memory.string(template)
    targets = Listed(c.memory, rest) if isinstance(rest, Pointer) else rest
    pointer = source[0] if source else NULL
    if origin == "sscanf":
        data = c.memory.string(pointer)
        return _scan(c, _Input(lambda at, size: data[at : at + size]), text, targets)
    stream = stdio.stream_at(c, pointer) if origin == "fscanf" else stdio.standard(c, 0)
    assigned = _scan(c, scanned := _Input(stream.peek), text, targets)
    stream.skip(scanned.at)
    return assigned


for _name, _source in (("scanf", []), ("fscanf", ["Ptr"]), ("sscanf", ["Ptr"])):
    for _prefix in ("", "__isoc99_", "__isoc23_"):  # glibc's headers rename them
        define(f"{_prefix}{_name}", partial(_read, _name), [*_source, "Ptr", "Varargs"], "Int")
        define(f"{_prefix}v{_name}", partial(_read, _name), [*_source, "Ptr", "Ptr"], "Int")
