"""The directives of printf that musl lacks or does otherwise, which we do as glibc does.

Each one is replaced by its text, and by `%.0s`, which takes an argument and prints nothing.
"""

from __future__ import annotations

import re

from carat_sim.kernel.files.descriptors import Console
from carat_sim.libc.abi import Int, Ptr, export
from carat_sim.libc.library import Libc
from carat_sim.machine.integers import signed
from carat_sim.machine.pointers import Pointer

_NUMBER = r"\*(?:\d+\$)?|\d{0,7}"
_DIRECTIVE = re.compile(
    rf"%(?P<position>\d+\$)?(?P<flags>[-+ #0']*)(?P<width>{_NUMBER})(?:\.(?P<precision>{_NUMBER}))?"
    r"(?P<length>hh|ll|[hljztqL]|)(?P<conversion>\D?)"
)
_REALS, _TAKE_ARGUMENTS = set("fFeEgGaA"), set("fFeEgGaAdiouxXcsCSnpb")
Directive = re.Match[str]


def _arguments_of(directive: Directive) -> list[str]:
    """The position of each that it takes, such as `2$`; or nothing, if it is just the next."""
    if directive["conversion"] not in _TAKE_ARGUMENTS:
        return []
    sizes = directive["width"], directive["precision"] or ""
    return [*(each[1:] for each in sizes if each.startswith("*")), directive["position"] or ""]


def _places(directives: list[Directive], first: Ptr, long_double_size: int) -> list[list[Ptr]]:
    """Where each directive's arguments are."""
    numbers, sizes = list[list[int]](), dict[int, int]()
    for each in directives:
        numbers.append([])
        for position in _arguments_of(each):
            numbers[-1].append(int(position[:-1]) if position else len(sizes) + 1)
            sizes[numbers[-1][-1]] = 8
        if each["length"] == "L" and each["conversion"] in _REALS:
            sizes[numbers[-1][-1]] = long_double_size
    places, at = {}, first
    for number, size in sorted(sizes.items()):
        places[number] = at = at + -at.address % size
        at += size
    return [[places[number] for number in each] for each in numbers]


def _text_of(c: Libc, directive: Directive, places: list[Ptr], is_shown: bool) -> str:
    """For %p and %b. Showing an address pins nothing, so that a move can be watched."""
    *stars, value = map(c.memory.read_pointer, places)
    width, precision = (
        signed(stars.pop(0).address % 2**32, 32) if each.startswith("*") else int(each or 0)
        for each in (directive["width"], directive["precision"] or "")
    )
    flags, is_pointer = directive["flags"], directive["conversion"] == "p"
    why = "its address was printed where the program can read it back"
    number = value.address if is_pointer and is_shown else c.table.observe(value, why)
    if not is_pointer:
        number %= 1 << {"hh": 8, "h": 16, "": 32}.get(directive["length"], 64)
    prefix = ("0x" if is_pointer else "0b" * ("#" in flags)) if number else ""
    digits = format(number, "x" if is_pointer else "b").zfill(precision)
    if is_pointer and not number and not c.is_like_musl:
        digits, flags = "(nil)", flags.replace("0", "")
    if width < 0 or "-" in flags:
        return (prefix + digits).ljust(abs(width))
    return (prefix + digits.zfill(width - len(prefix) if "0" in flags else 0)).rjust(width)


@export()
def __sim_plain_format(c: Libc, template: Ptr, va_list: Ptr, descriptor: Int) -> Ptr:
    text = c.memory.string(template).decode("latin-1")
    is_shown = isinstance(c.task.descriptors.open.get(descriptor), Console)
    is_apples = c.process.image.code.program.module.is_for_apple_silicon  # it has no long double
    first = c.memory.read_pointer(va_list + 8)
    all_places = iter(_places(list(_DIRECTIVE.finditer(text)), first, 8 if is_apples else 16))

    def plain(directive: Directive) -> str:
        places, conversion = next(all_places), directive["conversion"]
        if conversion in ("p", "b"):
            skips = "".join(f"%{each}.0s" for each in _arguments_of(directive))
            return _text_of(c, directive, places, is_shown) + skips
        if conversion in _REALS:
            return directive[0].replace("L", "") if is_apples else directive[0]
        if conversion in _TAKE_ARGUMENTS:
            return re.sub("[qL]", "ll", directive[0])
        if conversion in ("", "m"):
            return directive[0]
        return "%%" if conversion == "%" else f"%{directive[0]}"

    return Pointer(c.own_memory.copy_of(_DIRECTIVE.sub(plain, text).encode("latin-1")))
