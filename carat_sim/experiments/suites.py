"""The programs that an experiment runs: our workloads at some size, or those of a user's suite."""

from __future__ import annotations

import glob
from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any

from carat_sim import files, programs
from carat_sim.compiler.build import load
from carat_sim.compiler.flags import split_flags
from carat_sim.compiler.program import Program
from carat_sim.config import choose
from carat_sim.errors import UsageError

_KEYS = ("name", "files", "args", "cflags", "include", "define", "optimize", "stdin", "published")


@dataclass(frozen=True)
class Subject:
    """A program and its input, as plain values that can be sent to another process."""

    name: str
    files: tuple[str, ...]
    args: tuple[str, ...] = ()
    optimize: str | None = None  # or whatever the command would use
    include: tuple[str, ...] = ()
    define: tuple[str, ...] = ()
    cflags: tuple[str, ...] = ()
    stdin: bytes = b""
    published: tuple[tuple[str, float], ...] = ()  # a paper's figures for it, by name

    def load(self, usual_level: str) -> Program:
        level = self.optimize or usual_level
        return load(
            *self.files,
            optimize=level,
            include=self.include,
            define=self.define,
            cflags=self.cflags,
        )


def workload(name: str, *args: object) -> Subject:
    return Subject(name, (f"workload:{name}",), tuple(map(str, args)))


def probe(name: str, *args: object) -> Subject:
    """A small program that is written for one experiment."""
    return Subject(name, (str(programs.FOLDER / "probes" / f"{name}.c"),), tuple(map(str, args)))


def read_suite(path: Path) -> list[Subject]:
    tables = files.read_toml(path)
    entries = tables.pop("program", None)
    if tables or not entries or not isinstance(entries, list):
        extra = f", and no '{next(iter(tables))}'" if tables else ""
        raise UsageError(f"{path} must have a [[program]] table for each program{extra}")
    subjects: dict[str, Subject] = {}
    for number, entry in enumerate(entries, 1):
        try:
            subject = _subject(entry, path.parent)
        except UsageError as error:
            raise UsageError(f"{path}, program {number}: {error}") from None
        if subject.name in subjects:
            raise UsageError(f"{path} has two programs named '{subject.name}'")
        subjects[subject.name] = subject
    return list(subjects.values())


def _subject(entry: object, folder: Path) -> Subject:
    if not isinstance(entry, dict):
        raise UsageError("it is not a table")
    given = {choose("key", key, _KEYS): value for key, value in entry.items()}
    sources = [path for pattern in _words(given, "files") for path in _matches(folder, pattern)]
    if not sources:
        raise UsageError("it names no files")
    return Subject(
        name=_word(given, "name") or Path(sources[0]).stem,
        files=tuple(dict.fromkeys(sources)),
        args=_words(given, "args"),
        optimize=_word(given, "optimize"),
        include=tuple(str(folder.absolute() / each) for each in _words(given, "include")),
        define=_words(given, "define"),
        cflags=tuple(split_flags(_words(given, "cflags"), "cflags")),
        stdin=_input(folder, _word(given, "stdin")),
        published=_published(given.get("published", {})),
    )


def _published(table: object) -> tuple[tuple[str, float], ...]:
    if not isinstance(table, dict):
        raise UsageError("published must be a table of figures")
    for name, value in table.items():
        if type(value) not in (int, float) or not 0 < value < inf:
            raise UsageError(f"the published {name} must be a number above 0, not {value!r}")
    return tuple(table.items())


def _words(given: Mapping[str, Any], key: str) -> tuple[str, ...]:
    value = given.get(key, [])
    listed = value if isinstance(value, list) else [value]
    if any(type(each) not in (str, int, float) for each in listed):
        raise UsageError(f"{key} must be text, or a list of texts")
    return tuple(map(str, listed))


def _word(given: Mapping[str, Any], key: str) -> str | None:
    if isinstance(given.get(key), list):
        raise UsageError(f"{key} takes one value, not a list")
    return next(iter(_words(given, key)), None)


def _matches(folder: Path, pattern: str) -> list[str]:
    if pattern.startswith(("example:", "workload:")):
        return [pattern]
    is_literal = (folder / pattern).exists()
    found = [pattern] if is_literal else glob.glob(pattern, root_dir=folder, recursive=True)
    if not found:
        raise UsageError(f"no file matches '{pattern}'")
    return [str(folder.absolute() / each) for each in sorted(found)]


def _input(folder: Path, name: str | None) -> bytes:
    try:
        return (folder / name).read_bytes() if name else b""
    except OSError as error:
        raise UsageError(f"cannot read stdin from '{name}': {error.strerror}") from None
