"""Numbers from strings, beside `numbers.c`, and the arithmetic of <stdlib.h>."""

from __future__ import annotations

import re
from functools import partial

from carat_sim.libc import decimals
from carat_sim.libc.abi import Double, Errno, Int, Long, Ptr, define, export
from carat_sim.libc.library import Libc
from carat_sim.machine.floats import Real
from carat_sim.machine.pointers import NULL

_START = re.compile(rb"\s*([-+]?)(0x(?=[0-9a-f]))?", re.IGNORECASE)
_DIGITS = b"0123456789abcdefghijklmnopqrstuvwxyz"
_CANDIDATE = re.compile(rb"\s*[-+.\w()]*")
_TOO_MANY_DIGITS = 80


def parse_integer(text: bytes, base: int) -> tuple[int, int]:
    """The value at the start of `text`, and how many bytes it takes; none if there is no number."""
    start = _START.match(text)
    assert start
    at = start.end() if base in (0, 16) else start.end(1)
    if not base and start[2]:
        base = 16
    elif not base:
        base = 8 if text.startswith(b"0", at) else 10
    rest = text[at:].lower()
    digits = rest[: len(rest) - len(rest.lstrip(_DIGITS[:base]))]
    value = int(digits.lstrip(b"0")[:_TOO_MANY_DIGITS] or b"0", base)
    return -value if start[1] == b"-" else value, at + len(digits) if digits else 0


def _set_end(c: Libc, end: Ptr, text: Ptr, used: int) -> None:
    c.memory.read(text, used + 1)
    if end:
        c.memory.write_pointer(end, text + used)


def _real(bits: int, c: Libc, text: Ptr, end: Ptr) -> Real:
    data = c.memory.look(text, _CANDIDATE)
    match = decimals.REAL.match(data, len(data) - len(data.lstrip()))
    _set_end(c, end, text, match.end() if match else 0)
    value, out_of_range = decimals.parse(match, bits) if match else (0.0, False)
    if out_of_range:
        c.errno = Errno.ERANGE
    return value


define("strtof", partial(_real, 32), ["Ptr", "Ptr"], "Float")
define("strtod", partial(_real, 64), ["Ptr", "Ptr"], "Double")
define("strtold", partial(_real, 80), ["Ptr", "Ptr"], "LongDouble")


@export()
def atof(c: Libc, text: Ptr) -> Double:
    return float(_real(64, c, text, NULL))


@export()
def abs_(c: Libc, value: Int) -> Int:
    return abs(value)


@export("llabs", "imaxabs")
def labs(c: Libc, value: Long) -> Long:
    return abs(value)


@export("ffs", "ffsll")
def ffsl(c: Libc, value: Long) -> Int:
    return (value & -value).bit_length()
