"""The image of a mounted folder: what the host said of each path, the first time that it was asked.

Each answer stands for good, so a replay reads the same. A recording holds the answers, and so opens
on a machine that lacks the folder. Snapshots share an image, since nothing in it ever changes.
"""

from __future__ import annotations

import os
import time
from base64 import b64decode, b64encode
from collections.abc import Callable, Hashable
from pathlib import Path
from stat import S_IFLNK, S_IMODE
from typing import Any, NamedTuple, TypeVar

from carat_sim.kernel.abi import CError, Errno
from carat_sim.kernel.files import host_calls as host

MAX_BYTES = 1 << 30  # of the files that are kept in memory, all together
Answer = TypeVar("Answer")


class Entry(NamedTuple):
    inode: int  # the same for each hard link
    mode: int
    links: int
    size: int
    modified: int
    target: str = ""  # of a symbolic link


class MountImage:
    """Its paths start with a slash, and have no `..` and no symbolic link on the way."""

    def __init__(self, root: Path, is_present: bool = True) -> None:
        self.root = root.resolve() if is_present else root
        self.umask = host.umask() if is_present else 0o022
        self.time = time.time_ns()
        self.entries: dict[str, Entry | None] = {}
        self.listings: dict[str, list[str]] = {}
        self.files: dict[str, bytes] = {}
        self.errors: dict[str, Errno] = {}  # by the question and its path, as in "read /a"
        self._is_present = is_present
        self._bytes_read = 0
        self._inodes: dict[Hashable, int] = {}

    def entry(self, path: str) -> Entry | None:
        return self._remembered("entry", self.entries, self._look_at, path, None)

    def listing(self, path: str) -> list[str]:
        return self._remembered("listing", self.listings, host.listing, path, [])

    def read(self, path: str) -> bytes:
        if not self._is_present and path not in self.files:
            raise CError(self.errors.get(f"read {path}", Errno.EIO))
        return self._remembered("read", self.files, self._read, path, b"")

    def _remembered(
        self,
        question: str,
        known: dict[str, Answer],
        ask: Callable[[str], Answer],
        path: str,
        if_absent: Answer,
    ) -> Answer:
        key = f"{question} {path}"
        if path not in known and key not in self.errors:
            try:
                known[path] = ask(self._on_host(path)) if self._is_present else if_absent
            except CError as error:
                self.errors[key] = error.errno
        if path not in known:
            raise CError(self.errors[key])
        return known[path]

    def _on_host(self, path: str) -> str:
        real = str(self.root)
        for name in filter(None, path.split("/")):
            real = host.child(real, name)
        folder = real if path == "/" else os.path.dirname(real)
        if os.path.normcase(os.path.realpath(folder)) != os.path.normcase(folder):
            raise CError(Errno.ENOENT)  # a folder on the way has since become a link
        return real

    def _look_at(self, real: str) -> Entry | None:
        if not (found := host.look_at(real)):
            return None
        inode = self._inodes.setdefault(host.identity_of(found, real), len(self._inodes))
        type_ = host.type_of(found)
        target = host.read_link(real, self.root) if type_ == S_IFLNK else ""
        mode = type_ | S_IMODE(found.st_mode)
        return Entry(inode, mode, found.st_nlink, found.st_size, found.st_mtime_ns, target)

    def _read(self, real: str) -> bytes:
        handle = host.open_file(real, reads=True, writes=False)
        if self._bytes_read + (size := handle.size()) > MAX_BYTES:
            raise CError(Errno.ENOSPC)
        self._bytes_read += size
        return handle.read(0, size)

    # In a recording

    def saved(self) -> dict[str, Any]:
        return {
            "root": str(self.root),
            "umask": self.umask,
            "time": self.time,
            "entries": self.entries,
            "listings": self.listings,
            "files": {path: b64encode(data).decode() for path, data in self.files.items()},
            "errors": self.errors,
        }

    @staticmethod
    def opened(saved: Any) -> MountImage:
        """Damaged data raises ValueError, LookupError or TypeError."""
        image = MountImage(Path(saved["root"]), is_present=False)
        image.umask, image.time = int(saved["umask"]), int(saved["time"])
        for path, entry in dict(saved["entries"]).items():
            image.entries[path] = (
                Entry._make([*map(int, entry[:5]), str(entry[5])]) if entry else None
            )
        image.listings = {
            path: [*map(str, names)] for path, names in dict(saved["listings"]).items()
        }
        image.files = {path: b64decode(text) for path, text in dict(saved["files"]).items()}
        image.errors = {key: Errno(number) for key, number in dict(saved["errors"]).items()}
        return image
