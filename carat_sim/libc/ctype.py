"""<wctype.h>. `ctype.c` has the classes of bytes."""

from __future__ import annotations

import string
import sys
import unicodedata
from collections.abc import Callable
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


_CATEGORIES = {  # Unicode's, beyond ASCII
    "alnum": ("L", "Nd"), "alpha": ("L", "Nd"), "cntrl": ("Cc",), "lower": ("Ll",),
    "upper": ("Lu",),
    "space": ("Z",), "punct": ("P", "S"), "graph": tuple("LMNPS"), "print": (*"LMNPS", "Zs"),
}  # fmt: skip


def _is_wide(name: str, c: Libc, character: int) -> bool:
    if not 128 <= character <= sys.maxunicode:
        return character < 128 and chr(character) in _CLASSES[name]
    return unicodedata.category(chr(character)).startswith(_CATEGORIES.get(name, ()))


for _name in _CLASSES:
    define(f"isw{_name}", partial(_is_wide, _name), ["UInt"], "Int")


def _wide_case(change: Callable[[str], str], c: Libc, character: int) -> int:
    changed = change(chr(character)) if character <= sys.maxunicode else ""
    return ord(changed) if len(changed) == 1 else character


define("towlower", partial(_wide_case, str.lower), ["UInt"], "UInt")
define("towupper", partial(_wide_case, str.upper), ["UInt"], "UInt")


@export()
def toascii(c: Libc, character: Int) -> Int:
    return character & 127
