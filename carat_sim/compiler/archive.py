"""The guest's libraries, as an archive whose members are compiled only when they may be needed.

Each member is a cache entry of its own. So an interrupted build goes on from where it stopped, and
two at once only repeat some work.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Set
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from carat_sim import programs
from carat_sim.compiler import cache, clang
from carat_sim.compiler.parallel import build_all

_LEVEL = "1"
_OWN_FLAGS = (*clang.HIDE_PATHS, "-fno-builtin", "-fno-strict-aliasing")
_HIDDEN = "internal|private|linkonce|available_externally|extern"
_DEFINED = re.compile(
    rf"^(?:define (?!{_HIDDEN})[^@]*@([\w.$]+)|@([\w.$]+) = (?!{_HIDDEN}))", re.MULTILINE
)


@dataclass(frozen=True)
class Member:
    source: Path
    flags: tuple[str, ...]
    pattern: str  # it is found in the name of all that the member defines, and perhaps in others
    needs: str = ""  # it is offered only if the program defines this

    def may_define(self, symbols: Set[str]) -> bool:
        return any(map(re.compile(self.pattern).search, symbols))


@dataclass(frozen=True)
class Built:
    bitcode: bytes
    defines: frozenset[str]


def own_members() -> list[Member]:
    members = [_own(source) for source in sorted(programs.LIBRARY.glob("*.c"))]
    return [*members, _own(programs.LIBRARY / "own_malloc" / "allocating.c", needs="malloc")]


def _own(source: Path, needs: str = "") -> Member:
    """A file can define only names that it spells out, unless a macro pastes them together."""
    text = source.read_text(encoding="utf-8")
    words = "|".join(sorted(set(re.findall(r"\w+", text))))
    return Member(source, _OWN_FLAGS, "" if "##" in text else f"^({words})$", needs)


@lru_cache(maxsize=1)
def version() -> str:
    """Changes whenever one of our own files does. The cache's keys cover the toolchain's."""
    paths = (*programs.LIBRARY.rglob("*.*"), *programs.INCLUDE.rglob("*.*"))
    return str(sorted((path.name, path.stat().st_mtime_ns) for path in paths))


def build(members: list[Member]) -> dict[Member, Built]:
    found = {each: clang.cached(each.source, _LEVEL, each.flags) for each in members}
    missing = [each for each in members if not found[each]]
    fresh = build_all(_compile, missing, "Building parts of the library, just this once")
    found.update(zip(missing, fresh, strict=True))
    return {
        member: Built(compiled.bitcode, _defines(compiled.bitcode))
        for member, compiled in found.items()
        if compiled
    }


def _compile(member: Member) -> clang.Compiled:
    return clang.compile_c(member.source, _LEVEL, member.flags)


def _defines(bitcode: bytes) -> frozenset[str]:
    """Only a module's text lists its aliases."""

    def listed() -> list[str]:
        import llvmlite.binding as llvm

        text = str(llvm.parse_bitcode(bitcode, llvm.create_context()))
        return list(map("".join, _DEFINED.findall(text)))

    key = cache.tool_key("defines", _DEFINED.pattern, hashlib.sha256(bitcode).hexdigest())
    return frozenset(cache.remembered(key, listed))
