"""The printf family."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from carat_sim.kernel.files.descriptors import Console
from carat_sim.libc import decimals, heap, stdio, wide
from carat_sim.libc.abi import CError, Errno, Int, Ptr, Size, define, export
from carat_sim.libc.library import Libc
from carat_sim.libc.strings import error_message
from carat_sim.libc.varargs import Listed, Varargs
from carat_sim.machine import floats
from carat_sim.machine.floats import Real
from carat_sim.machine.integers import signed
from carat_sim.machine.pointers import NULL, WORD, Pointer

MAX_FIELD = 1 << 24  # a wider field or a longer precision is an error
SIZES = {"hh": 1, "h": 2, "": 4} | dict.fromkeys(("l", "ll", "j", "z", "t", "q", "L"), 8)

_DIRECTIVE = re.compile(
    r"%(?:(\d{1,4})\$)?([-+ #0']*)(\*|\d{0,10})(?:\.(\*|\d{0,10}))?(hh|ll|[hljztqL]|)(.?)",
    re.DOTALL,
)
_BASES = {"o": "o", "x": "x", "X": "X", "b": "b", "p": "x"}
_REALS = "fFeEgGaA"


@dataclass(frozen=True)
class _Directive:
    position: str | None
    flags: str
    width: str
    precision: str | None
    length: str
    conversion: str

    def take(self, arguments: Varargs) -> Ptr | Real:
        if self.conversion in _REALS:
            return arguments.real(self.length == "L")
        return NULL if self.conversion in "%m" else arguments.word()


@lru_cache(maxsize=1024)
def _parse(template: bytes) -> list[str | _Directive]:
    parts = _DIRECTIVE.split(template.decode("latin-1"))
    items: list[str | _Directive] = [parts[0]]
    for at in range(1, len(parts), 7):
        items += _Directive(*parts[at : at + 6]), parts[at + 6]
    return items


def _field_size(text: str, arguments: Varargs) -> int:
    return signed(arguments.word().address % 2**32, 32) if text == "*" else int(text or 0)


def render(
    c: Libc, template: bytes, arguments: Varargs, is_wide: bool = False, is_shown: bool = False
) -> bytes:
    """`is_shown` says that the text goes straight to standard output or error."""
    items = _parse(template)
    numbered = {
        int(each.position): each
        for each in items[1::2]
        if isinstance(each, _Directive) and each.position
    }
    by_position = {position: numbered[position].take(arguments) for position in sorted(numbered)}
    text = ""
    for item in items:
        if isinstance(item, str):
            text += item
            continue
        width = _field_size(item.width, arguments)
        given = -1 if item.precision is None else _field_size(item.precision, arguments)
        precision = given if given >= 0 else None
        is_too_precise = given > MAX_FIELD and item.conversion != "s"
        if not item.conversion or abs(width) > MAX_FIELD or is_too_precise:
            raise CError(Errno.EINVAL)
        value = by_position[int(item.position)] if item.position else item.take(arguments)
        if item.conversion == "p" and isinstance(value, Pointer):
            # The one way to see an address without pinning it, so that a move can be watched.
            why = "its address was printed where the program can read it back"
            value = Pointer(value.address if is_shown else c.table.observe(value, why))
        if item.conversion == "n" and isinstance(value, Pointer):
            c.memory.write_int(value, SIZES[item.length], len(text))
            continue
        is_left = width < 0 or "-" in item.flags
        if is_wide and item.conversion in "sc":  # its sizes count characters, and not bytes
            whole = _convert(c, item, value, None)[1].encode("latin-1").decode(errors="replace")
            shown = whole[:precision]
            padded = shown.ljust(abs(width)) if is_left else shown.rjust(width)
            text += padded.encode().decode("latin-1")
            continue
        prefix, body, pads_with_zeros = _convert(c, item, value, precision)
        if is_left:
            text += (prefix + body).ljust(abs(width))
        elif pads_with_zeros and "0" in item.flags:
            text += prefix + body.rjust(width - len(prefix), "0")
        else:
            text += (prefix + body).rjust(width)
    return text.encode("latin-1")


def _sign(flags: str, negative: bool) -> str:
    if negative:
        return "-"
    if "+" in flags:
        return "+"
    return " " if " " in flags else ""


def _convert(
    c: Libc, item: _Directive, value: Ptr | Real, precision: int | None
) -> tuple[str, str, bool]:
    """The sign or base prefix, the rest, and whether zeros may go between the two."""
    conversion = item.conversion
    alternate = "#" in item.flags
    if not isinstance(value, Pointer):
        sign = _sign(item.flags, floats.is_negative(value))
        finite = floats.is_finite(value)
        body = (
            decimals.format_magnitude(
                floats.magnitude(value), conversion.lower(), precision, alternate
            )
            if finite
            else str(abs(value))
        )
        if conversion.isupper():
            body = body.upper()
        cut = len("0x") if finite and conversion in "aA" else 0
        return sign + body[:cut], body[cut:], finite
    if conversion in "%m":
        return "", "%" if conversion == "%" else error_message(c, c.errno).decode(), False
    if conversion == "s":
        return (
            "",
            _string(c, value, item.length == "l", WORD if precision is None else precision),
            False,
        )
    if conversion == "p" and not value.address and not c.is_like_musl:
        return "", "(nil)", False
    number = c.table.observe(value, "its address was printed as a number")
    if conversion == "c":
        return (
            "",
            wide.encode(number).decode("latin-1") if item.length == "l" else chr(number & 255),
            False,
        )
    if conversion not in "diuoxXbp":
        raise CError(Errno.EINVAL)
    bits = 64 if conversion == "p" else 8 * SIZES[item.length]
    number, prefix = number % (1 << bits), ""
    if conversion in "di":
        prefix = _sign(item.flags, signed(number, bits) < 0)
        number = abs(signed(number, bits))
    elif number and (conversion == "p" or (alternate and conversion in "xXb")):
        prefix = "0" + _BASES[conversion]
    body = format(number, _BASES.get(conversion, "d")) if number or precision != 0 else ""
    body = body.zfill(precision or 0)
    if alternate and conversion == "o" and not body.startswith("0"):
        body = "0" + body
    return prefix, body, precision is None


def _string(c: Libc, pointer: Ptr, is_wide: bool, limit: int) -> str:
    if not pointer:
        return "(null)"[:limit]
    data = wide.narrow(c, pointer, limit)[0] if is_wide else c.memory.string(pointer, limit)
    return data.decode("latin-1")


def _to_stdout(c: Libc, text: bytes) -> None:
    stdio.standard(c, 1).write(text)


def _to_file(c: Libc, file: Ptr, text: bytes) -> None:
    stdio.stream_at(c, file).write(text)


def _to_descriptor(c: Libc, number: Int, text: bytes) -> None:
    c.new_stream(number).write_out(text)


def _to_buffer(c: Libc, buffer: Ptr, size: Size, text: bytes) -> None:
    if size:
        c.memory.write(buffer, text[: size - 1] + b"\0")


def _to_new_block(c: Libc, result: Ptr, text: bytes) -> None:
    c.memory.write_pointer(result, NULL)
    c.memory.write_pointer(result, heap.duplicate(c, text))


def _is_shown(c: Libc, send: Callable[..., None], destination: list[Any]) -> bool:
    """Whether the text will go to the terminal. A FILE starts with the number of its stream."""
    if send is _to_descriptor:
        return isinstance(c.task.descriptors.open.get(destination[0]), Console)
    if send is _to_file:
        number = int.from_bytes(c.kernel.space.peek(destination[0].address, 4), "little")
    else:
        number = 1 if send is _to_stdout else -1
    return number in c.streams and isinstance(
        c.task.descriptors.open.get(c.streams[number].number), Console
    )


def _print(send: Callable[..., None], c: Libc, *arguments: Any) -> int:
    *destination, template, rest = arguments
    format_ = c.memory.string(template)
    values = Listed(c.memory, rest) if isinstance(rest, Pointer) else rest
    text = render(c, format_, values, is_shown=b"p" in format_ and _is_shown(c, send, destination))
    send(c, *destination, text)
    return len(text)


@export()
def __sim_vasprintf_wide(c: Libc, result: Ptr, template: Ptr, arguments: Ptr) -> Int:
    text = render(c, c.memory.string(template), Listed(c.memory, arguments), is_wide=True)
    _to_new_block(c, result, text)
    return len(text)


_FAMILY: dict[str, tuple[Callable[..., None], list[str]]] = {
    "printf": (_to_stdout, []),
    "fprintf": (_to_file, ["Ptr"]),
    "dprintf": (_to_descriptor, ["Int"]),
    "sprintf": (lambda c, buffer, text: _to_buffer(c, buffer, WORD, text), ["Ptr"]),
    "snprintf": (_to_buffer, ["Ptr", "Size"]),
    "asprintf": (_to_new_block, ["Ptr"]),
}
for _name, (_send, _destination) in _FAMILY.items():
    define(_name, partial(_print, _send), [*_destination, "Ptr", "Varargs"], "Int")
    define(f"v{_name}", partial(_print, _send), [*_destination, "Ptr", "Ptr"], "Int")
