"""<ctype.h>, in the C locale."""

from __future__ import annotations

import string
from functools import partial

from carat_sim.libc.abi import Int, define, export
from carat_sim.libc.library import Libc

_GRAPHIC = string.ascii_letters + string.digits + string.punctuation
_CLASSES = {
    "alnum": string.ascii_letters + string.digits,
    "alpha": string.ascii_letters,
    "ascii": "".join(map(chr, range(128))),
    "blank": " \t",
    "cntrl": "".join(map(chr, (*range(32), 127))),
    "digit": string.digits,
    "graph": _GRAPHIC,
    "lower": string.ascii_lowercase,
    "print": _GRAPHIC + " ",
    "punct": string.punctuation,
    "space": string.whitespace,
    "upper": string.ascii_uppercase,
    "xdigit": string.hexdigits,
}


def _is_in(members: frozenset[int], c: Libc, character: int) -> bool:
    return character in members


for _name, _members in _CLASSES.items():
    for _prefix in ("is", "isw"):
        define(_prefix + _name, partial(_is_in, frozenset(_members.encode())), ["Int"], "Int")


@export("towlower")
def tolower(c: Libc, character: Int) -> Int:
    return character + 32 * (ord("A") <= character <= ord("Z"))


@export("towupper")
def toupper(c: Libc, character: Int) -> Int:
    return character - 32 * (ord("a") <= character <= ord("z"))


@export()
def toascii(c: Libc, character: Int) -> Int:
    return character & 127
