"""What a `FILE` stands for. It has no buffer for output unless `setvbuf` has asked for one."""

from __future__ import annotations

from dataclasses import dataclass, field

from carat_sim.kernel import syscalls
from carat_sim.kernel.files.descriptors import Descriptor
from carat_sim.kernel.files.pipes import PipeEnd
from carat_sim.kernel.task import Task
from carat_sim.libc.abi import CError, Errno
from carat_sim.machine.traps import Blocked

FULLY_BUFFERED, LINE_BUFFERED, UNBUFFERED = range(3)


@dataclass(eq=False)
class Stream:
    task: Task
    number: int
    memory: Descriptor | None = None  # of a memory stream, which is in no table
    read_ahead: bytes = b""  # taken from a pipe, or pushed back
    at_end: bool = False
    failed: bool = False
    is_awaited: bool = False  # a read has had to wait, so a signal can make it fail
    mode: int = UNBUFFERED
    capacity: int = 0
    unwritten: bytearray = field(default_factory=bytearray)

    @property
    def descriptor(self) -> Descriptor:
        return self.memory or self.task.descriptors[self.number]

    # Input

    def peek(self, offset: int, size: int) -> bytes:
        if self.unwritten:
            self.write_out()
        try:
            data = self._peek(self.descriptor, offset, size)
        except CError:
            self.failed = True
            raise
        except Blocked:
            self.is_awaited = True
            raise
        self.is_awaited = False
        self.at_end |= not data
        return data

    def _peek(self, source: Descriptor, offset: int, size: int) -> bytes:
        if not source.readable:
            raise CError(Errno.EBADF)
        if isinstance(source, PipeEnd) and 0 < len(source.pipe.data) <= offset - len(
            self.read_ahead
        ):
            # It is about to wait for more, so it must make room for that.
            self.read_ahead += source.pipe.data
            source.skip(len(source.pipe.data))
        if offset < len(self.read_ahead):
            return self.read_ahead[offset : offset + size]
        return source.peek(offset - len(self.read_ahead), size)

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
        if size > len(self.read_ahead):
            self.descriptor.skip(size - len(self.read_ahead))
        self.read_ahead = self.read_ahead[size:]

    # Output

    def write(self, data: bytes) -> None:
        if self.mode == UNBUFFERED or len(self.unwritten) + len(data) > self.capacity:
            now = len(data)
        else:
            now = data.rfind(b"\n") + 1 if self.mode == LINE_BUFFERED else 0
        if now:
            self.write_out(data[:now])
        self.unwritten += data[now:]

    def write_out(self, more: bytes = b"", may_wait: bool = True) -> None:
        """Empty the buffer, and write more after that."""
        if not (data := bytes(self.unwritten) + more):
            return
        try:
            while data:
                data = data[self._write_some(data, may_wait) :]
        except CError:
            self.failed = True
            self.unwritten.clear()
            raise
        self.unwritten.clear()

    def _write_some(self, data: bytes, may_wait: bool) -> int:
        def write() -> int:
            if not self.descriptor.writable:
                raise CError(Errno.EBADF)
            if may_wait:  # a pipe then takes it all, since the call cannot start again half way
                self.descriptor.room_for(len(data))
            return self.descriptor.write(data)

        if self.memory:
            return write()
        shown = self.number, data, len(data)
        return int(syscalls.carry_out(syscalls.BY_NAME["write"], self.task, write, shown))

    def flush(self) -> None:
        self.write_out()
        self.descriptor.flush()
