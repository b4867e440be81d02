"""What a `FILE` stands for: a descriptor, and a buffer for each direction."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from carat_sim.kernel import syscalls
from carat_sim.kernel.files.descriptors import Console, Descriptor, Seekable
from carat_sim.kernel.files.pipes import PipeEnd
from carat_sim.kernel.task import Task
from carat_sim.libc.abi import CError, Errno
from carat_sim.machine.traps import Blocked

FULLY_BUFFERED, LINE_BUFFERED, UNBUFFERED = range(3)
BUFFER_SIZE = 4096
_SEEK_CUR = 1
# Processes that these make have no native run to match, so their output is kept in order.
_OWN_PROCESSES = ("sim_spawn", "sim_domain")


@dataclass(eq=False)
class Stream:
    task: Task
    number: int
    before_input: Callable[[bool], None]  # told whether the input is typed
    memory: Descriptor | None = None  # of a memory stream, which is in no table
    chosen_mode: int | None = None  # by `setvbuf`, or else at the first use
    capacity: int = BUFFER_SIZE
    read_ahead: bytearray = field(default_factory=bytearray)
    unwritten: bytearray = field(default_factory=bytearray)
    inherited: int = 0  # how much of `unwritten` a forked child has from its parent
    at_end: bool = False
    failed: bool = False
    is_awaited: bool = False  # a read has had to wait, so a signal can make it fail

    @property
    def descriptor(self) -> Descriptor:
        return self.memory or self.task.descriptors[self.number]

    @property
    def mode(self) -> int:
        if self.chosen_mode is None:
            self.chosen_mode = self._usual_mode()
        return self.chosen_mode

    def _usual_mode(self) -> int:
        if self.memory or self.task.kernel.settings["libc.buffers"] == "off":
            return UNBUFFERED
        if not isinstance(console := self.task.descriptors.open.get(self.number), Console):
            return FULLY_BUFFERED
        declared = self.task.process.image.code.program.module.declared
        if self.task.system.programs_started > 1 or any(e in declared for e in _OWN_PROCESSES):
            return UNBUFFERED
        return LINE_BUFFERED if console.is_terminal else FULLY_BUFFERED

    def _call(self, name: str, call: Callable[[], int], *shown: object) -> int:
        if self.memory:
            return call()
        return int(
            syscalls.carry_out(syscalls.BY_NAME[name], self.task, call, (self.number, *shown))
        )

    # Input

    def peek(self, offset: int, size: int) -> bytes:
        """Some of the bytes from `offset` on, without consuming them. None means the end."""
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
        beyond = offset - len(self.read_ahead)
        if beyond >= 0 and isinstance(source, Console):
            self.before_input(source.is_terminal)
        if beyond >= 0 and self.mode != UNBUFFERED:
            self._take_in(source, -(-(beyond + size) // self.capacity) * self.capacity)
        elif isinstance(source, PipeEnd) and 0 < len(source.pipe.data) <= beyond:
            self._take_in(source, beyond)  # it is about to wait for more, so it must make room
        if offset < len(self.read_ahead) or self.mode != UNBUFFERED:
            return bytes(self.read_ahead[offset : offset + size])
        return source.peek(offset - len(self.read_ahead), size)

    def _take_in(self, source: Descriptor, size: int) -> None:
        data = bytearray()

        def read() -> int:
            data.extend(source.peek(0, size))
            source.skip(len(data))
            return len(data)

        self._call("read", read, data, size)
        self.read_ahead += data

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
        del self.read_ahead[:size]

    def give_back(self) -> None:
        """Put a file's position back to where the program has read to."""
        source = self.memory or self.task.descriptors.open.get(self.number)
        if self.read_ahead and isinstance(source, Seekable):
            with suppress(CError):
                self.seek(0, _SEEK_CUR)

    def seek(self, offset: int, whence: int) -> None:
        self.write_out()
        if whence == _SEEK_CUR:
            offset -= len(self.read_ahead)
        self._call("lseek", lambda: self.descriptor.seek(offset, whence), offset, whence)
        self.read_ahead.clear()

    # Output

    def write(self, data: bytes) -> None:
        if self.read_ahead:
            self.give_back()
        if not self.unwritten and not self.descriptor.writable:
            self.failed = True
            raise CError(Errno.EBADF)
        if now := self._due(data):
            self.write_out(data[:now])
        self.unwritten += data[now:]

    def _due(self, data: bytes) -> int:
        """How much of some new output cannot stay in the buffer."""
        total = len(self.unwritten) + len(data)
        if self.mode == UNBUFFERED:
            return len(data)
        lines = data.rfind(b"\n") + 1 if self.mode == LINE_BUFFERED else 0
        if total <= self.capacity:
            return lines
        if self.task.kernel.settings["libc.habits"] == "musl":
            return len(data)
        return max(len(data) - total % self.capacity, lines, 1)  # glibc writes whole buffers

    def write_out(self, more: bytes = b"", may_wait: bool = True) -> None:
        """Empty the buffer, and write more after that."""
        if not (data := bytes(self.unwritten) + more):
            return
        try:
            while data:
                data = data[self._write_some(data, may_wait) :]
        except CError:
            self.failed = True
            self.discard()
            raise
        self.discard()

    def discard(self) -> None:
        self.unwritten.clear()
        self.inherited = 0

    def _write_some(self, data: bytes, may_wait: bool) -> int:
        def write() -> int:
            if not self.descriptor.writable:
                raise CError(Errno.EBADF)
            if may_wait:  # a pipe then takes it all, since the call cannot start again half way
                self.descriptor.room_for(len(data))
            return self.descriptor.write(data)

        return self._call("write", write, data, len(data))

    def flush(self) -> None:
        self.write_out()
        self.give_back()
        self.descriptor.flush()
