"""Open files, and a process's table of them. `dup` and `fork` share one, and so its offset."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from random import Random
from typing import Any

from carat_sim.libc.abi import CError, Errno
from carat_sim.libc.filesystem import File, FileSystem
from carat_sim.libc.terminal import Terminal
from carat_sim.machine.pointers import Pointer

O_RDONLY, O_WRONLY, O_RDWR, O_ACCMODE = range(4)
O_CREAT, O_EXCL, O_TRUNC, O_APPEND, O_NONBLOCK = 0o100, 0o200, 0o1000, 0o2000, 0o4000
O_DIRECTORY, O_CLOEXEC = 0o200000, 0o2000000
POLLIN, POLLOUT, POLLERR, POLLHUP, POLLNVAL = 1, 4, 8, 16, 32
MOST_DESCRIPTORS = 1024


class Descriptor:
    """By itself, this is /dev/null."""

    def __init__(self, flags: int, file: File | None = None) -> None:
        self.flags = flags & (O_ACCMODE | O_APPEND | O_NONBLOCK)
        self.file = file  # a device has none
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

    def write(self, data: bytes) -> None:
        """Write all of it, or raise."""

    def seek(self, offset: int, whence: int) -> int:
        raise CError(Errno.ESPIPE)

    def poll(self) -> int:
        return POLLIN | POLLOUT

    def flush(self) -> bool:
        return True

    def release(self) -> None:
        """Its last user has closed it."""

    def for_child(self, library: Any, twin_of: Callable[[Pointer], Pointer]) -> Descriptor:
        """What it is in a forked child."""
        return self


class Endless(Descriptor):
    """/dev/zero, or with a stream of chance, /dev/urandom."""

    def __init__(self, flags: int, random: Random | None) -> None:
        super().__init__(flags)
        self._random = random
        self._ahead = b""

    def peek(self, offset: int, size: int) -> bytes:
        missing = max(0, offset + min(size, 1 << 25) - len(self._ahead))
        self._ahead += self._random.randbytes(missing) if self._random else bytes(missing)
        return self._ahead[offset : offset + size]

    def skip(self, size: int) -> None:
        self._ahead = self._ahead[size:]


class Console(Descriptor):
    def __init__(self, terminal: Terminal, channel: int) -> None:
        super().__init__(O_WRONLY if channel else O_RDONLY)
        self._terminal = terminal
        self._channel = channel

    def peek(self, offset: int, size: int) -> bytes:
        return self._terminal.peek(offset, size)

    def skip(self, size: int) -> None:
        self._terminal.consumed += size

    def write(self, data: bytes) -> None:
        self._terminal.write(self._channel, data)

    def flush(self) -> bool:
        self._terminal.host.flush()
        return True


class Seekable(Descriptor):
    position = 0

    def size(self) -> int:
        raise NotImplementedError

    def skip(self, size: int) -> None:
        self.position += size

    def seek(self, offset: int, whence: int) -> int:
        origins = {0: 0, 1: self.position, 2: self.size()}
        if whence not in origins or origins[whence] + offset < 0:
            raise CError(Errno.EINVAL)
        self.position = origins[whence] + offset
        return self.position


class OpenFile(Seekable):
    file: File

    def __init__(self, files: FileSystem, file: File, flags: int) -> None:
        super().__init__(flags, file)
        self._files = files

    def size(self) -> int:
        return len(self.file.data)

    def peek(self, offset: int, size: int) -> bytes:
        return self._files.read(self.file, self.position + offset, size)

    def write(self, data: bytes) -> None:
        start = self.size() if self.flags & O_APPEND else self.position
        if data:
            self._files.write(self.file, start, data)
        self.position = start + len(data)

    def flush(self) -> bool:
        return self._files.sync(self.file)


class OpenFolder(Seekable):
    """Its position counts entries. They are listed when the first is read."""

    file: File

    def __init__(self, file: File) -> None:
        super().__init__(O_RDONLY, file)
        self.entries: list[tuple[str, int]] = []

    def size(self) -> int:
        return len(self.entries)

    def peek(self, offset: int, size: int) -> bytes:
        raise CError(Errno.EISDIR)


class DescriptorTable:
    def __init__(self) -> None:
        self.open: dict[int, Descriptor] = {}
        self.closed_on_exec: set[int] = set()

    def __getitem__(self, number: int) -> Descriptor:
        if number not in self.open:
            raise CError(Errno.EBADF)
        return self.open[number]

    def unused(self, lowest: int = 0) -> int:
        number = next(each for each in count(lowest) if each not in self.open)
        if number >= MOST_DESCRIPTORS:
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

    def close(self, number: int) -> bool:
        """False if the host refused what had been written."""
        descriptor = self[number]
        del self.open[number]
        self.closed_on_exec.discard(number)
        descriptor.users -= 1
        if not descriptor.users:
            descriptor.release()
        return descriptor.flush()

    def close_all(self) -> None:
        for number in list(self.open):
            self.close(number)

    def copy_from(self, other: DescriptorTable, is_exec: bool = False) -> None:
        self.close_all()
        for number, descriptor in other.open.items():
            closes_on_exec = number in other.closed_on_exec
            if not (is_exec and closes_on_exec):
                self.put(number, descriptor, closes_on_exec)
