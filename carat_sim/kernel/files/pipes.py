"""Pipes. A reader waits while one is empty, and a writer while it is full."""

from __future__ import annotations

from typing import NoReturn

from carat_sim.kernel.abi import CError, Errno
from carat_sim.kernel.files.descriptors import (
    O_NONBLOCK,
    POLLERR,
    POLLHUP,
    POLLIN,
    POLLOUT,
    Descriptor,
)
from carat_sim.kernel.files.nodes import Node
from carat_sim.kernel.process.scheduler import Scheduler
from carat_sim.machine.traps import Blocked, OnSignal

CAPACITY = 64 << 10
PIPE_BUF = 4096  # a write of no more than this is never split
ANY_PIPE = "any pipe"  # what poll waits for


class Pipe:
    def __init__(self, scheduler: Scheduler, node: Node) -> None:
        self.node = node
        self.data = bytearray()
        self.readers = self.writers = 0
        self.times_opened = [0, 0]  # for reading, and for writing
        self._scheduler = scheduler

    def changed(self) -> None:
        self._scheduler.wake(self)
        self._scheduler.wake(ANY_PIPE)


class PipeEnd(Descriptor):
    def __init__(self, pipe: Pipe, flags: int) -> None:
        super().__init__(flags, pipe.node)
        self.pipe = pipe
        pipe.readers += self.readable
        pipe.writers += self.writable
        pipe.times_opened[0] += self.readable
        pipe.times_opened[1] += self.writable
        pipe.changed()

    def _wait(self, what: str) -> NoReturn:
        if self.flags & O_NONBLOCK:
            raise CError(Errno.EAGAIN)
        raise Blocked(self.pipe, what, on_signal=OnSignal.MAY_RESTART)

    def peek(self, offset: int, size: int) -> bytes:
        if offset >= len(self.pipe.data) and self.pipe.writers:
            self._wait("a write to a pipe, or for its last writer to close it")
        if offset < len(self.pipe.data):
            self.pipe.node.note_read("a pipe")
        return bytes(self.pipe.data[offset : offset + size])

    def skip(self, size: int) -> None:
        del self.pipe.data[:size]
        self.pipe.changed()

    def room_for(self, size: int) -> int:
        if not self.pipe.readers:
            raise CError(Errno.EPIPE)
        room = CAPACITY - len(self.pipe.data)
        if room < (size if size <= PIPE_BUF else 1):
            self._wait("room in a pipe")
        return min(room, size)

    def write(self, data: bytes) -> int:
        self.pipe.node.note_write()
        self.pipe.data += data
        self.pipe.changed()
        return len(data)

    def seek(self, offset: int, whence: int) -> int:
        raise CError(Errno.ESPIPE)

    def poll(self) -> int:
        pipe, events = self.pipe, 0
        if self.readable:
            events |= POLLIN if pipe.data else 0
            events |= POLLHUP if pipe.times_opened[1] and not pipe.writers else 0
        if self.writable:
            events |= POLLOUT if len(pipe.data) <= CAPACITY - PIPE_BUF else 0
            events |= 0 if pipe.readers else POLLERR
        return events

    def release(self) -> None:
        self.pipe.readers -= self.readable
        self.pipe.writers -= self.writable
        if not self.pipe.readers and not self.pipe.writers:
            self.pipe.data.clear()
        self.pipe.changed()
