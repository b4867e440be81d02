"""What is left in a process's streams, which are the shared library's.

The library empties its own buffers as it runs. But a process can end at any moment, by a fault or
by Ctrl-C, and a debugger shows what has been printed so far. So we read them from outside too.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from carat_sim.kernel import syscalls
from carat_sim.kernel.files.descriptors import Console, Descriptor, OpenFile, Seekable
from carat_sim.kernel.memory.library_memory import LibraryMemory
from carat_sim.kernel.task import Task
from carat_sim.libc.abi import CError

# The fields that we need of a `Stream`, in `programs/library/shared/port.h`.
_STREAM = struct.Struct("<8x QQ 16x Q 8x Q 48x Q i 116x Q")
_INHERITED = _STREAM.size - 8
_SEEK_CUR = 1


class Stream(NamedTuple):
    address: int
    number: int
    descriptor: Descriptor
    read_ahead: int  # how many bytes
    unwritten: bytes
    inherited: int  # how many of those a forked child has from its parent


class Streams:
    def __init__(self, task: Task, memory: LibraryMemory) -> None:
        self._task, self._memory = task, memory
        self.are_discarded = False

    def __iter__(self) -> Iterator[Stream]:
        """Those that are open on a descriptor, from the newest."""
        libc, memory = self._task.process.image.code.libc, self._memory
        if not libc or "__standard" not in libc.globals or not memory.is_in_use:
            return
        standard = struct.unpack("<3Q", memory.read(libc.library_address("__standard"), 24))
        pending = [
            *standard,
            *struct.unpack("<Q", memory.read(libc.library_address("__opened"), 8)),
        ]
        while pending and not self.are_discarded:
            if not (address := pending.pop()):
                continue
            fields = _STREAM.unpack(memory.read(address, _STREAM.size))
            read_at, read_end, write_at, write_start, older, number, inherited = fields
            pending.append(older)
            if descriptor := self._task.descriptors.open.get(number):
                data = memory.read(write_start, write_at - write_start) if write_start else b""
                yield Stream(address, number, descriptor, read_end - read_at, data, inherited)

    def note_fork(self) -> None:
        for each in self:
            self._memory.write(each.address + _INHERITED, struct.pack("<Q", len(each.unwritten)))

    def buffered_output(self) -> bytes:
        """What is on its way to standard output, less what a parent will print as well."""
        return b"".join(
            each.unwritten[each.inherited :]
            for each in self
            if isinstance(each.descriptor, Console) and each.descriptor.channel == 1
        )

    def write_out(self, has_exited: bool) -> None:
        """After a fault all would be lost natively, but it helps to see how far the program got."""
        for each in self:
            if has_exited and each.read_ahead and isinstance(each.descriptor, Seekable):
                with suppress(CError):
                    each.descriptor.seek(-each.read_ahead, _SEEK_CUR)
            if data := each.unwritten[0 if has_exited else each.inherited :]:
                self._write(each, data)

    def _write(self, stream: Stream, data: bytes) -> None:
        """It cannot wait, so a pipe takes it all."""
        task, file = self._task, stream.descriptor
        try:
            while data and file.writable:
                shown = stream.number, data, len(data)
                write = partial(file.write, data)
                data = data[syscalls.carry_out(syscalls.BY_NAME["write"], task, write, shown) :]
        except CError as error:
            if isinstance(file, OpenFile):
                task.files.lost_writes[file.name] = error.errno
        except OSError:  # the terminal has gone, and the other files must still be written
            if task.kernel.loop.status is None:
                raise
