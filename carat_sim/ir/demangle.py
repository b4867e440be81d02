"""Readable names for C++ symbols that have no debug information. Parameters are left out."""

from __future__ import annotations

import re

_PREFIXES = {"TV": "vtable for ", "TI": "typeinfo for ", "TS": "name of ", "GV": "guard for "}
_BUILT_IN = {
    "i": "int",
    "l": "long",
    "c": "char",
    "d": "double",
    "b": "bool",
    "PKc": "const char *",
}
_START = re.compile(r"_Z(TV|TI|TS|GV)?[LZ]?(N?)K?(St)?")
_PART = re.compile(r"\d{1,4}")


def demangle(symbol: str) -> str:
    if not (start := _START.match(symbol)):
        return symbol
    parts = ["std"] if start[3] else []
    at = start.end()
    while length := _PART.match(symbol, at):
        at = length.end() + int(length[0])
        parts.append(symbol[length.end() : at])
        if not start[2]:
            break
    name = "::".join(each for each in parts if each != "__1") or _BUILT_IN.get(symbol[at:])
    if not name:
        return symbol
    arguments = "<…>" if symbol.startswith("I", at) else ""
    return _PREFIXES.get(start[1], "") + name + arguments
