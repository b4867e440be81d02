"""The files that a compilation depends on, and proof that clang read the bytes that we hashed."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

_SEARCH_FLAG = re.compile(r"\0(?:-I|-iquote|-isystem|-idirafter|--include-directory=?)\0?([^\0]+)")
_SEARCH_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")
_INCLUDE = re.compile(rb'#\s*include\s*"([^"\0\n]{1,200})"')
_HAS_INCLUDE = re.compile(rb'__has_include\w*\s*\(\s*["<]([^">\0]+)')
_COARSEST_CLOCK = 2 * 10**9  # of a file system, in nanoseconds


class Look(NamedTuple):
    """At a file. All of it is empty if there is none."""

    fingerprint: str = ""
    changed: int = 0  # when, which tells of a change even if it has been undone


def look_at(paths: Iterable[str]) -> dict[str, Look]:
    return {path: _look(path) if os.path.isfile(path) else Look() for path in paths}


def _look(path: str) -> Look:
    with open(path, "rb") as stream:
        fingerprint = hashlib.sha256(stream.read()).hexdigest()
        status = os.fstat(stream.fileno())
    return Look(fingerprint, max(status.st_mtime_ns, status.st_ctime_ns))


def named_by(source: Path) -> list[str]:
    """The headers beside a source that it plainly includes. Knowing them spares a second try."""
    names = _INCLUDE.findall(source.read_bytes())
    return [str(source.parent / os.fsdecode(name)) for name in names]


def held_still(before: dict[str, Look], after: dict[str, Look], started: int) -> bool:
    """Whether no file changed while clang ran. One that we did not see before must be older."""
    return all(
        look == before[path] if path in before else look.changed < started - _COARSEST_CLOCK
        for path, look in after.items()
    )


def folders_from_environment() -> list[str]:
    lists = (os.environ[name] for name in _SEARCH_VARIABLES if name in os.environ)
    return [folder for each in lists for folder in each.split(os.pathsep)]


def rivals(command: list[str], own: list[str], used: list[str], toolchain: Path) -> list[str]:
    """Where a new file would be included in place of a header that was used, or was missing."""
    searched = [*_SEARCH_FLAG.findall("\0".join(command)), *folders_from_environment()]
    folders = {Path(each) for each in searched} | {Path(each).parent for each in own}
    names = {
        path.relative_to(folder)
        for path in map(Path, used)
        for folder in folders.intersection(path.parents)
    }
    for path in filter(os.path.isfile, own):
        names.update(Path(os.fsdecode(n)) for n in _HAS_INCLUDE.findall(Path(path).read_bytes()))
    users = (folder for folder in folders if not folder.is_relative_to(toolchain))
    return [str(folder / name) for folder in users for name in names]
