"""An in-memory file system, with one host folder optionally mounted as its working directory."""

from __future__ import annotations

import os
import posixpath
from dataclasses import dataclass, field
from pathlib import Path

from carat_sim.config import Setting
from carat_sim.files import write_atomically
from carat_sim.libc.abi import CError, Errno
from carat_sim.libc.mount import MAX_BYTES, Mount

SETTINGS = (
    Setting(
        "mount.writes",
        "host",
        "whether the guest's changes reach the mounted folder",
        choices=("host", "memory"),
    ),
)


@dataclass(eq=False)
class File:
    path: str  # empty once it has been removed
    data: bytearray = field(default_factory=bytearray)
    is_dirty: bool = False


class FileSystem:
    def __init__(self, mount: Mount, writes_through: bool) -> None:
        self.mount = mount
        self._writes_through = writes_through
        self._files: dict[str, File | None] = {}  # None hides a removed host file
        self._folders = {"/", "/tmp"}
        self._used = 0

    def normalise(self, name: bytes) -> str:
        path = name.decode(errors="surrogateescape")
        if not path:
            raise CError(Errno.ENOENT)
        if (root := self.mount.root) and Path(path).is_relative_to(root):
            path = Path(path).relative_to(root).as_posix()
        path = posixpath.normpath(path.lstrip("/") or ".")
        if path.split("/")[0] == "..":
            raise CError(Errno.EACCES)
        return posixpath.normpath("/" + path)

    def is_folder(self, path: str) -> bool:
        return path in self._folders or self.mount.is_folder(path)

    def find(self, path: str) -> File | None:
        if path not in self._files and (data := self.mount.read(path)) is not None:
            self.reserve(len(data))
            self._files[path] = File(path, bytearray(data))
        return self._files.get(path)

    def create(self, path: str) -> File:
        if self.is_folder(path):
            raise CError(Errno.EISDIR)
        if not self.is_folder(posixpath.dirname(path)):
            raise CError(Errno.ENOENT)
        self._files[path] = file = File(path, is_dirty=True)
        return file

    def make_folder(self, path: str) -> None:
        if self.is_folder(path) or self.find(path):
            raise CError(Errno.EEXIST)
        if not self.is_folder(posixpath.dirname(path)):
            raise CError(Errno.ENOENT)
        if real := self._target(path):
            try:
                real.mkdir()
            except OSError:
                raise CError(Errno.EACCES) from None
        self._folders.add(path)

    def reserve(self, size: int) -> None:
        if self._used + size > MAX_BYTES:
            raise CError(Errno.ENOSPC)
        self._used += size

    def _target(self, path: str) -> Path | None:
        """Where a change to this path goes on the host, if anywhere."""
        real = self.mount.on_host(path) if self._writes_through and path else None
        return real if real and os.path.isdir(real.parent) else None

    def sync(self, file: File) -> bool:
        """Write a changed file to the mounted folder. False if the host refuses."""
        real = self._target(file.path) if file.is_dirty else None
        file.is_dirty = False
        try:
            if real:
                write_atomically(real, bytes(file.data))
        except OSError:
            return False
        return True

    def remove(self, path: str) -> None:
        if not (file := self.find(path)):
            raise CError(Errno.EISDIR if self.is_folder(path) else Errno.ENOENT)
        if self.mount.root and self._target(path):
            try:
                (self.mount.root / path[1:]).unlink(missing_ok=True)
            except OSError:
                raise CError(Errno.EACCES) from None
        self._files[path], file.path = None, ""
        self._used -= len(file.data)

    def rename(self, old: str, new: str) -> None:
        if not (file := self.find(old)):
            raise CError(Errno.ENOENT)
        if old != new:
            copy = self.create(new)
            copy.data = file.data
            if not self.sync(copy):
                raise CError(Errno.EACCES)
            self.remove(old)
            self._files[new], file.path = file, new
            self._used += len(file.data)
