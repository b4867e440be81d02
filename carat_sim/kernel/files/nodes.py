"""A node is a file apart from its names: what Unix calls an inode.

There are two kinds of file system behind these classes. `in_memory.py` keeps the guest's own files,
and `on_host.py` passes each operation to the host. `tree.py` has the rules that both obey.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from stat import S_IFDIR
from typing import Any, NamedTuple

from carat_sim.kernel.abi import BOOT_TIME, CError, Errno
from carat_sim.kernel.process.relatives import Relatives
from carat_sim.machine.machine import Machine

MAY_READ, MAY_WRITE, MAY_ENTER = 4, 2, 1  # to enter a folder, or to run a file
WORKING_FOLDER = "/work"


class Status(NamedTuple):
    permissions: int
    links: int
    size: int
    modified: int  # in nanoseconds since 1970


@dataclass
class Nodes:
    """What all the nodes of a machine share. They are numbered here, and never by the host."""

    machine: Machine
    count: int = 0
    bytes_in_memory: int = 0
    first_time: int = BOOT_TIME  # or the host's, so that a new file is newer than a mounted one
    is_loose: bool = False  # see `mount.rules`
    relatives: Relatives | None = None  # who must hear of what passes between processes

    def now(self) -> int:
        return self.first_time + self.machine.nanoseconds()


class Contents(ABC):
    """The bytes of a regular file that has been opened."""

    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def read(self, start: int, size: int) -> bytes: ...

    @abstractmethod
    def write(self, start: int, data: bytes) -> int:
        """Returns how many bytes there was room for. If there was room for none, it raises."""

    def append(self, data: bytes) -> int:
        return self.write(self.size(), data)

    @abstractmethod
    def resize(self, size: int) -> None: ...

    def sync(self) -> None:  # noqa: B027 - memory has no disk to wait for
        """Wait until what has been written is on the disk."""


class Node(ABC):
    """`type` is one of the S_IF constants."""

    is_users = True  # or else the system's, and its permissions cannot be changed

    def __init__(self, nodes: Nodes, type_: int, is_mounted: bool) -> None:
        nodes.count += 1
        self.nodes = nodes
        self.number = nodes.count
        self.type = type_
        self.is_mounted = is_mounted
        self.modified: int | None = None  # once the guest has changed it, by the guest's clock
        self.views: list[Any] = []  # its shared mappings: see `views.py`
        self.accessed: int | None = None  # only `utimensat` sets it apart from `modified`
        self.whole_locks: dict[object, bool] = {}  # of `flock`: whether each holder's is exclusive
        self.has_been_mapped = False
        self.locks: list[Any] = []  # see `locks.py`

    @abstractmethod
    def status(self) -> Status: ...

    @abstractmethod
    def permits(self, wanted: int) -> bool: ...

    @abstractmethod
    def set_permissions(self, permissions: int) -> None: ...

    @abstractmethod
    def open(self, reads: bool, writes: bool) -> Contents:
        """Of a regular file. Each call is matched by one of `close`."""

    @abstractmethod
    def close(self, contents: Contents) -> None: ...

    @abstractmethod
    def target(self) -> str:
        """Of a symbolic link."""

    def set_time(self, modified: int | None) -> None:
        """None means now."""
        self.modified = self.nodes.now() if modified is None else modified

    def note_write(self) -> None:
        if self.nodes.relatives:
            self.nodes.relatives.wrote(self.number)

    def note_read(self, what: str) -> None:
        if self.nodes.relatives:
            self.nodes.relatives.read(self.number, what)

    def touch(self) -> None:
        self.modified = self.nodes.now()

    def require(self, wanted: int) -> None:
        if not self.permits(wanted):
            raise CError(Errno.EACCES)


class Folder(Node):
    """Its methods take one name, never a path, and are called only once the rules allow it."""

    type = S_IFDIR
    parent: Folder | None = None
    name = ""  # in its parent
    is_removed = False

    @abstractmethod
    def find(self, name: str) -> Node | None: ...

    @abstractmethod
    def names(self) -> list[str]:
        """In order."""

    @abstractmethod
    def create(self, name: str, permissions: int) -> tuple[Node, Contents]:
        """A regular file, opened for reading and writing whatever its permissions are."""

    @abstractmethod
    def make(self, name: str, type_: int, permissions: int, target: str = "") -> Node:
        """A folder, a FIFO or a symbolic link."""

    @abstractmethod
    def link(self, name: str, node: Node) -> None: ...

    @abstractmethod
    def remove(self, name: str, node: Node) -> None: ...

    @abstractmethod
    def rename(self, name: str, node: Node, folder: Folder, new_name: str) -> None:
        """In place of anything that has the new name."""

    def is_within(self, other: Node) -> bool:
        folder: Folder | None = self
        while folder and folder is not other:
            folder = folder.parent
        return folder is other
