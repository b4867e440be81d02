"""IR from other compilers and targets: what is refused, and what is renamed so that it links."""

from __future__ import annotations

import re
from typing import Any

from carat_sim.errors import LoadError

OLDEST_CLANG = 14
_UNSUPPORTED_LAYOUT = re.compile(r"^E|(^|-)p0?:(16|32)\b")
_NARROW_TRIPLES = re.compile(r"i\d86|arm(?!64-)|thumb|wasm32|riscv32|mips(el)?-|powerpc-|avr")
_PRODUCER = re.compile(r"(?:clang version |Producer: 'LLVM ?)(\d+)")
_APPLE_STREAMS = {"__stdinp": "stdin", "__stdoutp": "stdout", "__stderrp": "stderr"}
_TAKES_VA_LIST = re.compile(r"(__)?v(f|s|sn|as)?(printf|scanf)(_chk)?")
_ADVICE = "give the C or C++ source instead, or compile it with --target=x86_64-linux-gnu"


def about_version(text: str, reader: int) -> str:
    """Advice to add to a parse error, if the IR or the error says what made it."""
    if not (found := _PRODUCER.search(text)) or OLDEST_CLANG <= (writer := int(found[1])) <= reader:
        return ""
    return (
        f"\nnote: it is too {'new' if writer > reader else 'old'}: it is from LLVM {writer}. "
        f"Give the source instead, or compile it with clang {OLDEST_CLANG} to {reader}"
    )


def adapt(module: Any, name: str) -> None:
    triple = module.triple
    declared = [each for each in module.functions if each.is_declaration]
    if _UNSUPPORTED_LAYOUT.search(module.data_layout) or _NARROW_TRIPLES.match(triple):
        raise LoadError(f"{name} is for {triple}, not a 64-bit little-endian target; {_ADVICE}")
    if "windows" in triple:
        raise LoadError(f"{name} is for {triple}, whose C library differs; {_ADVICE}")
    is_apple = "-apple-" in triple
    is_x86 = triple.startswith("x86_64") or not triple
    if not (is_apple or is_x86) and any(e.name.startswith("llvm.va_start") for e in declared):
        raise LoadError(f"{name} is for {triple}, whose va_list is not supported; {_ADVICE}")
    for symbol in (*declared, *module.global_variables) if is_apple else ():
        # `\1_fopen$DARWIN_EXTSN` is how a header names one variant of a function.
        plain = (
            symbol.name.removeprefix("\1_").partition("$")[0]
            if "\1" in symbol.name
            else symbol.name
        )
        plain = f"__apple_{plain}" if _TAKES_VA_LIST.fullmatch(plain) and not is_x86 else plain
        symbol.name = _APPLE_STREAMS.get(plain, plain)
