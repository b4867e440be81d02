"""A function's shape: its text, less all that an edit elsewhere in the program would change.

LLVM numbers metadata, attribute groups and clashing names across the whole program, so one new
line renumbers them in every function after it. None of those numbers changes what a function does.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from carat_sim.ir.module import MENTION, Module
from carat_sim.ir.tokens import name_of

_DEBUG_RECORD = re.compile(r"\n    #dbg_.*")
_METADATA = re.compile(r" !(?:[a-zA-Z][\w.]* !)?\d+")
_ATTRIBUTE_GROUP = re.compile(r" #\d+")
_NUMBERED = re.compile(r"\.\d+$|(?<=^\.str)$")  # the first string has no number


class Shape(NamedTuple):
    text: str  # in which `@0`, `@1` and so on stand for the symbols
    symbols: list[str]  # the functions and variables that it names, starting with itself


def stem(symbol: str) -> str:
    """A name, with a dot in place of any number that LLVM has added, as in `.str.12`."""
    return _NUMBERED.sub(".", symbol)


def shape_of(module: Module, function: str) -> Shape:
    places: dict[str, int] = {}
    text = _with_places(module, _DEBUG_RECORD.sub("", module.body(function)), places)
    text = _ATTRIBUTE_GROUP.sub("", _METADATA.sub("", text))
    return Shape("\n".join([text, *_types_in(module, text)]), list(places))


def _with_places(module: Module, text: str, places: dict[str, int]) -> str:
    """An alias gives way to what it stands for."""
    pieces = MENTION.split(text)
    for at in range(1, len(pieces), 2):
        name = name_of(pieces[at])
        if name in module.aliases:
            pieces[at] = _with_places(module, module.aliases[name], places)
        else:
            pieces[at] = f"@{places.setdefault(name, len(places))}"
    return "".join(pieces)


def _types_in(module: Module, text: str) -> list[str]:
    """The definition of each named type that it uses, however indirectly."""
    definitions: dict[str, str] = {}
    pending = [text]
    while pending:
        for name in module.types_named_in(pending.pop()):
            if name not in definitions:
                definitions[name] = module.type_texts[name]
                pending.append(definitions[name])
    return [f"{name} = {definition}" for name, definition in sorted(definitions.items())]
