"""Folders and archives as one tree. Nothing is unpacked, so no member can land elsewhere."""

from __future__ import annotations

import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import IO

ARCHIVE = re.compile(r"\.(zip|tar|tgz|tar(-\d+| ?\(\d+\))?\.(gz|bz2|xz))$", re.IGNORECASE)
MOST_NESTED, MOST_DEEP, MOST_MEMBERS = 3, 16, 100_000
MOST_UNPACKED = 1 << 30  # of one archive
MOST_HELD = 100 << 20  # of an archive inside another, which is read into memory
_DAMAGE = (
    OSError, EOFError, RuntimeError, ValueError, NotImplementedError,
    zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError,
)  # fmt: skip
Opener = Callable[[], IO[bytes] | None]


class Unreadable(Exception):
    """Why something is skipped."""


def from_host(name: str) -> str:
    """A file's name or an argument. Its accents are UTF-8, even where the locale says ASCII."""
    return name.encode(errors="surrogateescape").decode(errors="surrogateescape")


def for_host(name: str) -> str:
    return os.fsdecode(name.encode(errors="replace"))


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise Unreadable(f"it cannot be read: {str(error).splitlines()[0][:200]}") from None


@dataclass(eq=False)
class Item:
    """A file, a folder, or an archive, which is both."""

    path: tuple[str, ...]
    opener: Opener | None = None
    on_disk: Path | None = None
    nesting: int = 0  # how many archives it lies in
    problem: str = ""
    members: dict[str, Item] = field(default_factory=dict)  # of a folder in an archive

    @classmethod
    def at(cls, place: Path, path: tuple[str, ...] = ()) -> Item:
        if path and (place.is_symlink() or not (place.is_dir() or place.is_file())):
            return cls(path, problem="it is a link, or not an ordinary file")
        return cls(path, None if place.is_dir() else lambda: place.open("rb"), place)

    @property
    def name(self) -> str:
        if self.path:
            return self.path[-1]
        return self.on_disk.name if self.on_disk else ""

    @property
    def shown(self) -> str:
        return "/".join(self.path) or self.name

    @property
    def is_container(self) -> bool:
        return not self.problem and (not self.opener or bool(ARCHIVE.search(self.name)))

    def read(self, limit: int) -> bytes:
        with _reading():
            stream = self.opener() if self.opener else None
            if stream is None:
                raise Unreadable(self.problem or "it is not an ordinary file")
            with stream:
                data = stream.read(limit + 1)
        if len(data) > limit:
            raise Unreadable(f"it is larger than the limit of {limit >> 20} MB")
        return data

    @cached_property
    def children(self) -> list[Item]:
        """If they cannot be listed there are none, and `problem` says why."""
        try:
            with _reading():
                return sorted(self._list(), key=lambda each: each.name)
        except Unreadable as error:
            self.problem = str(error)
            return []

    def _list(self) -> list[Item]:
        if len(self.path) >= MOST_DEEP:
            raise Unreadable(f"it is more than {MOST_DEEP} folders deep")
        if self.opener:
            self._open_archive()
        elif self.on_disk:
            inside = self.on_disk.iterdir()
            return [Item.at(each, (*self.path, from_host(each.name))) for each in inside]
        return list(self.members.values())

    def _open_archive(self) -> None:
        if self.nesting >= MOST_NESTED:
            raise Unreadable(f"it is inside {MOST_NESTED} other archives, which is the limit")
        source = self.on_disk or io.BytesIO(self.read(MOST_HELD))
        is_zip = self.name.lower().endswith(".zip")
        total = 0
        most = MOST_UNPACKED if self.on_disk else MOST_HELD
        for count, (name, size, opener) in enumerate((_zip if is_zip else _tar)(source), 1):
            if (total := total + size) > most or count > MOST_MEMBERS:
                raise Unreadable(f"it unpacks to over {most >> 20} MB or {MOST_MEMBERS:,} files")
            self._add(name, opener)

    def _add(self, name: str, opener: Opener | None) -> None:
        *folders, last = [each for each in re.split(r"[/\\]", name) if each not in ("", ".")] or [
            "?"
        ]
        holder, nesting = self, self.nesting + 1
        if ".." in folders or not opener:
            why = "its name leads outside the archive" if opener else "it is a link"
            self.members[name] = Item((*self.path, name), problem=why)
            return
        for part in folders[:MOST_DEEP]:
            holder = holder.members.setdefault(part, Item((*holder.path, part), nesting=nesting))
        holder.members[last] = Item((*holder.path, last), opener, nesting=nesting)


def _zip(source: Path | IO[bytes]) -> Iterator[tuple[str, int, Opener | None]]:
    archive = zipfile.ZipFile(source)
    for each in archive.infolist():
        if not each.is_dir():
            is_link = each.external_attr >> 28 == 0o12
            yield each.filename, each.file_size, None if is_link else partial(archive.open, each)


def _tar(source: Path | IO[bytes]) -> Iterator[tuple[str, int, Opener | None]]:
    archive = tarfile.open(source) if isinstance(source, Path) else tarfile.open(fileobj=source)  # noqa: SIM115
    for each in archive:
        if not each.isdir():
            yield (
                from_host(each.name),
                each.size,
                partial(archive.extractfile, each) if each.isfile() else None,
            )
