"""An in-memory file system, with one host folder optionally mounted as its root."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from stat import S_IFDIR, S_IFREG
from typing import NamedTuple

from carat_sim.config import Setting
from carat_sim.files import write_atomically
from carat_sim.libc.abi import CError, Errno
from carat_sim.libc.file_views import FileView
from carat_sim.libc.mount import MAX_BYTES, Mount
from carat_sim.machine.machine import Machine

SETTINGS = (
    Setting(
        "mount.writes",
        "host",
        "whether the guest's changes reach the mounted folder",
        choices=("host", "memory"),
    ),
)
_LONGEST_NAME, _LONGEST_PATH = 255, 4095
_BUILT_IN = ("/", "/tmp", "/dev/shm")


class RecordLock(NamedTuple):
    pid: int
    type: int
    start: int
    end: int


@dataclass(eq=False)
class File:
    """An inode. `type` is one of the S_IF constants."""

    number: int
    type: int
    paths: list[str]  # none once it has been removed
    permissions: int | None = None  # or else the host's
    modified: int | None = None  # in guest time, or else the host's
    data: bytearray = field(default_factory=bytearray)
    is_dirty: bool = False
    views: list[FileView] = field(default_factory=list)  # its shared mappings
    locks: list[RecordLock] = field(default_factory=list)


@contextmanager
def _on_host() -> Iterator[None]:
    try:
        yield
    except OSError:
        raise CError(Errno.EACCES) from None


class FileSystem:
    def __init__(self, machine: Machine, mount: Mount, writes_through: bool) -> None:
        self.mount = mount
        self._machine = machine
        self._writes_through = writes_through
        self._files: dict[str, File | None] = {}  # None hides what has been removed from the host
        self._inodes = self._used = 0
        self._listed: dict[str, int] = {}  # the numbers of host files that have not yet been read
        for path in _BUILT_IN:
            self._files[path] = self.new_file(S_IFDIR, path)

    def new_file(self, type_: int, *paths: str) -> File:
        self._inodes += 1
        number = self._listed.pop(paths[0], self._inodes) if paths else self._inodes
        return File(number, type_, list(paths))

    def inode_of(self, path: str) -> int:
        if file := self._files.get(path):
            return file.number
        self._inodes += 1
        return self._listed.setdefault(path, self._inodes)

    # Looking

    def normalise(self, name: bytes, folder: str = "/") -> str:
        path = name.decode(errors="surrogateescape")
        if not path:
            raise CError(Errno.ENOENT)
        if len(name) > _LONGEST_PATH or max(map(len, name.split(b"/"))) > _LONGEST_NAME:
            raise CError(Errno.ENAMETOOLONG)
        if (root := self.mount.root) and Path(path).is_relative_to(root):
            path = "/" + Path(path).relative_to(root).as_posix()
        path = posixpath.normpath(posixpath.join(folder, path).lstrip("/") or ".")
        if path.split("/")[0] == "..":
            raise CError(Errno.EACCES)
        return posixpath.normpath("/" + path)

    def look_up(self, path: str) -> File | None:
        """A file of any type."""
        if path not in self._files:
            if (data := self.mount.read(path)) is not None:
                self.reserve(len(data))
                self._files[path] = file = self.new_file(S_IFREG, path)
                file.data += data
            elif self.mount.is_folder(path):
                self._files[path] = self.new_file(S_IFDIR, path)
        return self._files.get(path)

    def find(self, path: str) -> File | None:
        """A regular file."""
        file = self.look_up(path)
        return file if file and file.type == S_IFREG else None

    def existing(self, path: str) -> File:
        if not (file := self.look_up(path)):
            self.folder(posixpath.dirname(path))
            raise CError(Errno.ENOENT)
        return file

    def folder(self, path: str) -> File:
        if (file := self.existing(path)).type != S_IFDIR:
            raise CError(Errno.ENOTDIR)
        return file

    def listing(self, folder: str) -> dict[str, int]:
        """The type of each thing in a folder, in order of name."""
        found = {
            name: S_IFDIR if is_folder else S_IFREG
            for name, is_folder in self.mount.listing(folder).items()
        }
        for path, file in self._files.items():
            parent, name = posixpath.split(path)
            if parent == folder and path not in _BUILT_IN:
                found[name] = file.type if file else 0
        return {name: type_ for name, type_ in sorted(found.items()) if type_}

    # Names

    def create(self, path: str, type_: int = S_IFREG, permissions: int = 0o644) -> File:
        """In place of any file that is there."""
        if (old := self.look_up(path)) and old.type == S_IFDIR:
            raise CError(Errno.EISDIR)
        self.touch(self.folder(posixpath.dirname(path)))
        if type_ == S_IFDIR and (real := self._target(path)):
            with _on_host():
                real.mkdir()
        self._files[path] = file = self.new_file(type_, path)
        file.permissions = permissions
        self.touch(file)
        return file

    def require_absent(self, path: str) -> None:
        if self.look_up(path):
            raise CError(Errno.EEXIST)

    def link(self, old: str, new: str) -> None:
        if (file := self.existing(old)).type == S_IFDIR:
            raise CError(Errno.EPERM)
        self.require_absent(new)
        self.folder(posixpath.dirname(new))
        self._files[new], file.is_dirty = file, True
        file.paths.append(new)
        self.sync(file)

    def remove(self, path: str) -> None:
        """A file, or an empty folder."""
        file = self.existing(path)
        self._require_removable(path, file)
        if real := self._name_on_host(path):
            with _on_host():
                if file.type == S_IFDIR:
                    real.rmdir()
                else:
                    real.unlink(missing_ok=True)
        self._forget(path, file)

    def _require_removable(self, path: str, file: File) -> None:
        if path in _BUILT_IN:
            raise CError(Errno.EBUSY)
        if file.type == S_IFDIR and self.listing(path):
            raise CError(Errno.ENOTEMPTY)

    def _forget(self, path: str, file: File) -> None:
        self._files[path] = None
        file.paths.remove(path)
        self._used -= 0 if file.paths else len(file.data)

    def rename(self, old: str, new: str) -> None:
        file = self.existing(old)
        replaced = self.look_up(new)
        self.folder(posixpath.dirname(new))
        if file is replaced:
            return
        if old in _BUILT_IN or new.startswith(old + "/"):
            raise CError(Errno.EINVAL)
        if replaced and (replaced.type == S_IFDIR) != (file.type == S_IFDIR):
            raise CError(Errno.ENOTDIR if file.type == S_IFDIR else Errno.EISDIR)
        if replaced:
            self._require_removable(new, replaced)
        moving = dict(self._tree(old))
        self._rename_on_host(file, old, new)
        if replaced:
            self._forget(new, replaced)
        for path, each in moving.items():
            each.paths[each.paths.index(path)] = renamed = new + path.removeprefix(old)
            self._files[path], self._files[renamed] = None, each
        if not self.sync(file):
            raise CError(Errno.EACCES)

    def _tree(self, path: str) -> Iterator[tuple[str, File]]:
        yield path, (file := self.existing(path))
        for name in self.listing(path) if file.type == S_IFDIR else ():
            yield from self._tree(posixpath.join(path, name))

    def _rename_on_host(self, file: File, old: str, new: str) -> None:
        source, target = self._name_on_host(old), self._name_on_host(new)
        if source and target and os.path.lexists(source):
            with _on_host():
                os.replace(source, target)
        elif (source or target) and file.type == S_IFDIR:
            raise CError(Errno.EXDEV)
        elif source:
            with _on_host():
                source.unlink(missing_ok=True)
        else:
            file.is_dirty = True

    # Contents

    def reserve(self, size: int) -> None:
        if self._used + size > MAX_BYTES:
            raise CError(Errno.ENOSPC)
        self._used += size

    def touch(self, file: File) -> None:
        file.modified = self._machine.nanoseconds()
        file.is_dirty = file.type == S_IFREG

    def read(self, file: File, start: int, size: int) -> bytes:
        self.gather(file, start, start + size)
        return bytes(file.data[start : start + size])

    def write(self, file: File, start: int, data: bytes) -> None:
        end = start + len(data)
        if end > len(file.data):
            self.resize(file, end)
        file.data[start:end] = data
        self.touch(file)
        for view in file.views:
            view.write(start, data)

    def resize(self, file: File, size: int) -> None:
        self.reserve(size - len(file.data))
        for view in file.views:
            view.write(size, bytes(max(0, len(file.data) - size)))
        file.data[size:] = b""
        file.data += bytes(size - len(file.data))
        self.touch(file)

    def gather(self, file: File, start: int, end: int, pins: bool = True) -> None:
        """Take in what has been stored through shared mappings of a range."""
        file.views[:] = [each for each in file.views if not each.block.is_freed]
        for view in file.views:
            at, data = view.read(start, min(end, len(file.data)), pins)
            if file.data[at : at + len(data)] != data:
                file.data[at : at + len(data)] = data
                self.touch(file)

    # The host

    def _target(self, path: str) -> Path | None:
        """Where a change to this path goes on the host, if anywhere."""
        real = self.mount.on_host(path) if self._writes_through else None
        return real if real and os.path.isdir(real.parent) else None

    def _name_on_host(self, path: str) -> Path | None:
        """The same, but a symbolic link stands for itself."""
        return self.mount.root / path[1:] if self._target(path) and self.mount.root else None

    def sync(self, file: File) -> bool:
        """Write a changed file to the mounted folder. False if the host refuses."""
        targets = map(self._target, file.paths if file.is_dirty else ())
        file.is_dirty = False
        try:
            for real in filter(None, targets):
                write_atomically(real, bytes(file.data))
        except OSError:
            return False
        return True
