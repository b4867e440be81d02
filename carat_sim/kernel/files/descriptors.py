"""Open files, and a process's table of them. `dup` and `fork` share one, and so its offset."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from random import Random
from typing import Any

from carat_sim.ir.types import align_up
from carat_sim.kernel.abi import CError, Errno
from carat_sim.kernel.files import views
from carat_sim.kernel.files.nodes import Contents, Folder, Node
from carat_sim.kernel.files.terminal import Terminal
from carat_sim.machine.pointers import SIGN, Pointer

O_RDONLY, O_WRONLY, O_RDWR, O_ACCMODE = range(4)
O_CREAT, O_EXCL, O_TRUNC, O_APPEND, O_NONBLOCK = 0o100, 0o200, 0o1000, 0o2000, 0o4000
O_DIRECTORY, O_NOFOLLOW, O_CLOEXEC = 0o200000, 0o400000, 0o2000000
POLLIN, POLLOUT, POLLERR, POLLHUP, POLLNVAL = 1, 4, 8, 16, 32
MOST_DESCRIPTORS = 1024
_LONGEST_READ = 1 << 25  # from a device that never ends


class Descriptor:
    """By itself, this is /dev/null."""

    def __init__(self, flags: int, node: Node | None = None) -> None:
        self.flags = flags & (O_ACCMODE | O_APPEND | O_NONBLOCK)
        self.node = node  # a memory stream has none
        self.users = 0  # the numbers that stand for it, in all processes

    @property
    def readable(self) -> bool:
        return self.flags & O_ACCMODE != O_WRONLY

    @property
    def writable(self) -> bool:
        return self.flags & O_ACCMODE != O_RDONLY

    def peek(self, offset: int, size: int) -> bytes:
        """Bytes ahead of the position, without consuming them. None at all means the end."""
        return b""

    def skip(self, size: int) -> None:
        """Consume bytes that have been peeked at."""

    def room_for(self, size: int) -> int:
        """How much of a write can be made now. If none can, this waits."""
        return size

    def write(self, data: bytes) -> int:
        """Returns how much was written. If none could be, it raises."""
        return len(data)

    def seek(self, offset: int, whence: int) -> int:
        return 0

    def poll(self) -> int:
        return POLLIN | POLLOUT

    def release(self) -> None:
        """Its last user has closed it."""

    def for_child(self, library: Any, twin_of: Callable[[Pointer], Pointer]) -> Descriptor:
        """What it is in a forked child."""
        return self


class Endless(Descriptor):
    """/dev/zero, or with a stream of chance, /dev/urandom."""

    def __init__(self, flags: int, node: Node, random: Random | None) -> None:
        super().__init__(flags, node)
        self._random = random
        self._ahead = b""

    def peek(self, offset: int, size: int) -> bytes:
        missing = max(0, offset + min(size, _LONGEST_READ) - len(self._ahead))
        self._ahead += self._random.randbytes(missing) if self._random else bytes(missing)
        return self._ahead[offset : offset + size]

    def skip(self, size: int) -> None:
        self._ahead = self._ahead[size:]


class Full(Endless):
    """/dev/full."""

    def write(self, data: bytes) -> int:
        raise CError(Errno.ENOSPC)


class Console(Descriptor):
    def __init__(self, terminal: Terminal, channel: int) -> None:
        super().__init__(O_WRONLY if channel else O_RDONLY)
        self._terminal = terminal
        self.channel = channel
        self.is_terminal = terminal.is_terminal[channel]

    def peek(self, offset: int, size: int) -> bytes:
        return self._terminal.peek(offset, size)

    def skip(self, size: int) -> None:
        self._terminal.raw.consumed += size

    def write(self, data: bytes) -> int:
        self._terminal.write(self.channel, data)
        return len(data)

    def seek(self, offset: int, whence: int) -> int:
        raise CError(Errno.ESPIPE)


class Seekable(Descriptor):
    position = 0

    def size(self) -> int:
        raise NotImplementedError

    def skip(self, size: int) -> None:
        self.position += size

    def seek(self, offset: int, whence: int) -> int:
        origins = {0: 0, 1: self.position, 2: self.size()}
        if whence not in origins or not 0 <= origins[whence] + offset < SIGN:
            raise CError(Errno.EINVAL)
        self.position = origins[whence] + offset
        return self.position


class OpenFile(Seekable):
    node: Node

    def __init__(self, node: Node, contents: Contents, flags: int, name: str) -> None:
        super().__init__(flags, node)
        self.contents = contents
        self.name = name  # as it was opened, for messages

    def size(self) -> int:
        return self.contents.size()

    def peek(self, offset: int, size: int) -> bytes:
        return self.read_at(self.position + offset, size)

    def read_at(self, start: int, size: int) -> bytes:
        views.write_back(self.node, start, start + size)
        self.node.note_read("a file")
        return self.contents.read(start, size)

    def write(self, data: bytes) -> int:
        size = self.write_at(self.position, data)
        self.position = self.size() if self.flags & O_APPEND else self.position + size
        return size

    def write_at(self, start: int, data: bytes) -> int:
        if self.flags & O_APPEND:
            start = self.size()
        if start + len(data) >= SIGN:
            raise CError(Errno.EFBIG)
        if self.flags & O_APPEND:
            size = self.contents.append(data)
        else:
            size = self.contents.write(start, data)
        for view in views.views_within(self.node, start, start + size):
            view.update(start, start + size, data)
        self.node.note_write()
        self.node.touch()
        return size

    def resize(self, size: int) -> None:
        old_size = self.size()
        self.contents.resize(size)
        for view in views.views_within(self.node, size, old_size):
            view.update(size, align_up(old_size, view.space.page), None)  # its last page goes whole
        self.node.touch()

    def release(self) -> None:
        self.node.close(self.contents)


def read_whole(node: Node, most: int = SIGN) -> bytes:
    file = OpenFile(node, node.open(reads=True, writes=False), O_RDONLY, "")
    try:
        return file.read_at(0, min(file.size(), most))
    finally:
        file.release()


class OpenFolder(Seekable):
    """Its position counts entries. They are listed when the first is read."""

    node: Folder

    def __init__(self, folder: Folder) -> None:
        super().__init__(O_RDONLY, folder)
        self.entries: list[str] = []

    def size(self) -> int:
        return len(self.entries)

    def peek(self, offset: int, size: int) -> bytes:
        raise CError(Errno.EISDIR)


class DescriptorTable:
    def __init__(self, wake: Callable[[Node], None]) -> None:
        self._wake = wake  # those that wait for a lock
        self.open: dict[int, Descriptor] = {}
        self.closed_on_exec: set[int] = set()
        self.limit = MOST_DESCRIPTORS

    def __getitem__(self, number: int) -> Descriptor:
        if number not in self.open:
            raise CError(Errno.EBADF)
        return self.open[number]

    def unused(self, lowest: int = 0) -> int:
        number = next(each for each in count(lowest) if each not in self.open)
        if number >= self.limit:
            raise CError(Errno.EMFILE)
        return number

    def put(self, number: int, descriptor: Descriptor, closes_on_exec: bool = False) -> int:
        """In place of any that has the number."""
        descriptor.users += 1
        if number in self.open:
            self.close(number)
        self.open[number] = descriptor
        if closes_on_exec:
            self.closed_on_exec.add(number)
        return number

    def close(self, number: int) -> None:
        descriptor = self[number]
        del self.open[number]
        self.closed_on_exec.discard(number)
        descriptor.users -= 1
        if not descriptor.users:
            descriptor.release()
            if descriptor.node and descriptor.node.whole_locks.pop(descriptor, None) is not None:
                self._wake(descriptor.node)

    def close_all(self) -> None:
        for number in list(self.open):
            self.close(number)

    def copy_from(self, other: DescriptorTable, is_exec: bool = False) -> None:
        self.close_all()
        self.limit = other.limit
        for number, descriptor in other.open.items():
            closes_on_exec = number in other.closed_on_exec
            if not (is_exec and closes_on_exec):
                self.put(number, descriptor, closes_on_exec)
