"""Open files. Nothing is buffered in the guest, so output before a fault is never lost."""

from __future__ import annotations

from dataclasses import dataclass

from carat_sim.libc.abi import CError, Errno
from carat_sim.libc.filesystem import File, FileSystem
from carat_sim.libc.terminal import Terminal


class Descriptor:
    """By itself, this is /dev/null."""

    readable = writable = True

    def peek(self, offset: int, size: int) -> bytes:
        """Bytes ahead of the position, without consuming them. None at all means the end."""
        return b""

    def skip(self, size: int) -> None:
        """Consume bytes that have been peeked at."""

    def write(self, data: bytes) -> None:
        """Write all of it, or raise."""

    def seek(self, offset: int, whence: int) -> int:
        raise CError(Errno.ESPIPE)

    def flush(self) -> bool:
        return True


class Console(Descriptor):
    def __init__(self, terminal: Terminal, channel: int) -> None:
        self.readable, self.writable = channel == 0, channel != 0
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


class OpenFile(Descriptor):
    def __init__(self, files: FileSystem, file: File, access: int, appends: bool) -> None:
        self.readable, self.writable = access != 1, access != 0
        self.file = file
        self._files = files
        self._appends = appends
        self._position = 0

    def peek(self, offset: int, size: int) -> bytes:
        return bytes(self.file.data[self._position + offset : self._position + offset + size])

    def skip(self, size: int) -> None:
        self._position += size

    def write(self, data: bytes) -> None:
        contents = self.file.data
        start = len(contents) if self._appends else self._position
        self._files.reserve(max(0, start + len(data) - len(contents)))
        contents += bytes(max(0, start - len(contents)))
        contents[start : start + len(data)] = data
        self._position = start + len(data)
        self.file.is_dirty = True

    def seek(self, offset: int, whence: int) -> int:
        origins = {0: 0, 1: self._position, 2: len(self.file.data)}
        if whence not in origins or origins[whence] + offset < 0:
            raise CError(Errno.EINVAL)
        self._position = origins[whence] + offset
        return self._position

    def flush(self) -> bool:
        return self._files.sync(self.file)


def standard_descriptors(terminal: Terminal) -> dict[int, Descriptor]:
    return {channel: Console(terminal, channel) for channel in range(3)}


@dataclass(eq=False)
class Stream:
    """What a `FILE` stands for."""

    descriptor: Descriptor
    number: int
    pushed_back: bytes = b""
    at_end: bool = False
    failed: bool = False

    def peek(self, offset: int, size: int) -> bytes:
        if not self.descriptor.readable:
            self.failed = True
            raise CError(Errno.EBADF)
        if offset < len(self.pushed_back):
            return self.pushed_back[offset : offset + size]
        data = self.descriptor.peek(offset - len(self.pushed_back), size)
        self.at_end |= not data
        return data

    def look(self, size: int, stop: bytes = b"") -> bytes:
        """Up to `size` bytes, ending after the first `stop`, without consuming them."""
        found = bytearray()
        while len(found) < size:
            want = min(size - len(found), 256 + len(found) if stop else size)
            if not (more := self.peek(len(found), want)):
                break
            if stop and (at := more.find(stop)) >= 0:
                return bytes(found + more[: at + 1])
            found += more
        return bytes(found)

    def skip(self, size: int) -> None:
        self.descriptor.skip(max(0, size - len(self.pushed_back)))
        self.pushed_back = self.pushed_back[size:]

    def write(self, data: bytes) -> None:
        try:
            if not self.descriptor.writable:
                raise CError(Errno.EBADF)
            self.descriptor.write(data)
        except CError:
            self.failed = True
            raise
