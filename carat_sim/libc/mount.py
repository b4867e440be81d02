"""The host folder that a guest may see."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from carat_sim.libc.abi import CError, Errno

MAX_BYTES = 1 << 30  # in all of a guest's files together
Answer = TypeVar("Answer")


class Mount:
    """Snapshots leave it out. It is asked about guest paths, which start with a slash."""

    def __init__(self, root: Path | None) -> None:
        self.root = root and root.resolve()

    def on_host(self, path: str) -> Path | None:
        if not self.root:
            return None
        real = Path(os.path.realpath(self.root / path[1:]))
        if not real.is_relative_to(self.root):  # a symbolic link that leads outside
            raise CError(Errno.EACCES)
        return real

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(self.on_host(path) or "")

    def listing(self, path: str) -> dict[str, bool]:
        """The names in a folder, and whether each is a folder too."""
        if not (real := self.on_host(path)) or not os.path.isdir(real):
            return {}
        try:
            return {each.name: each.is_dir(follow_symlinks=False) for each in os.scandir(real)}
        except OSError:
            raise CError(Errno.EACCES) from None

    def status(self, path: str) -> list[int] | None:
        """Its permissions, and when it was last changed, in nanoseconds."""
        if not (real := self.on_host(path)) or not os.path.exists(real):
            return None
        found = real.stat()
        return [found.st_mode & 0o7777, found.st_mtime_ns]

    def read(self, path: str) -> bytes | None:
        if not (real := self.on_host(path)) or not os.path.isfile(real):
            return None
        try:
            if real.stat().st_size > MAX_BYTES:
                raise CError(Errno.ENOSPC)
            return real.read_bytes()
        except OSError:
            raise CError(Errno.EACCES) from None


class RememberingMount(Mount):
    """Each answer stands for good, so a replay reads the same, even on another machine."""

    def __init__(self, root: Path | None, is_present: bool = True) -> None:
        super().__init__(root)
        self.files: dict[str, bytes | None] = {}
        self.folders: dict[str, bool] = {}
        self.listings: dict[str, dict[str, bool]] = {}
        self.statuses: dict[str, list[int] | None] = {}
        self.errors: dict[str, int] = {}
        self._is_present = is_present

    def on_host(self, path: str) -> Path | None:
        return super().on_host(path) if self._is_present else None

    def is_folder(self, path: str) -> bool:
        return self._remembered(self.folders, super().is_folder, path)

    def listing(self, path: str) -> dict[str, bool]:
        return self._remembered(self.listings, super().listing, path)

    def status(self, path: str) -> list[int] | None:
        return self._remembered(self.statuses, super().status, path)

    def read(self, path: str) -> bytes | None:
        return self._remembered(self.files, super().read, path)

    def _remembered(
        self, known: dict[str, Answer], ask: Callable[[str], Answer], path: str
    ) -> Answer:
        if path not in known and path not in self.errors:
            try:
                known[path] = ask(path)
            except CError as error:
                self.errors[path] = error.errno
        if path not in known:
            raise CError(Errno(self.errors[path]))
        return known[path]
