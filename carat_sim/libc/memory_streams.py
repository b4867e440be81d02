"""Streams on guest memory: `open_memstream` and `fmemopen`. Their pointers are kept as handles."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from typing import Any, Self

from carat_sim.kernel.files.descriptors import O_APPEND, O_TRUNC, O_WRONLY, Seekable
from carat_sim.libc import heap, stdio
from carat_sim.libc.abi import CError, Errno, Ptr, Size, export
from carat_sim.libc.library import Libc
from carat_sim.machine.pointers import NULL, Access, Pointer


class InMemory(Seekable):
    def __init__(self, c: Libc, flags: int) -> None:
        super().__init__(flags)
        self.c = c
        self.handles: dict[str, Pointer] = {}
        self.length = 0

    def size(self) -> int:
        return self.length

    def pointer(self, name: str) -> Pointer:
        return self.c.table.from_handle(self.handles[name])

    def for_child(self, c: Any, twin_of: Callable[[Pointer], Pointer]) -> Self:
        twin = copy(self)
        twin.c = c
        twin.handles = {name: twin_of(each) for name, each in self.handles.items()}
        return twin


class Growing(InMemory):
    """What is written goes to a heap block, whose address and length each flush gives out."""

    capacity = 0

    def _reserve(self, size: int) -> None:
        """Each step leaves it whole, since the next may trap."""
        if size > self.capacity:
            grown = heap.realloc(self.c, self.pointer("text"), 2 * size)
            self.handles["text"], self.capacity = self.c.table.handle(grown), 2 * size

    def write(self, data: bytes) -> int:
        end = self.position + len(data)
        self._reserve(end + 1)
        text = self.pointer("text")
        start = min(self.position, self.length)
        ending = b"\0" if end >= self.length else b""
        self.c.memory.write(text + start, bytes(self.position - start) + data + ending)
        self.position, self.length = end, max(self.length, end)
        return len(data)

    def flush(self) -> None:
        if not self.capacity:
            self._reserve(1)
        self.c.memory.write(self.pointer("text") + self.length, b"\0")
        self.c.memory.write_pointer(self.pointer("result"), self.pointer("text"))
        self.c.memory.write_int(self.pointer("size"), 8, min(self.position, self.length))


class Fixed(InMemory):
    capacity = 0

    def seek(self, offset: int, whence: int) -> int:
        before = self.position
        if super().seek(offset, whence) > self.capacity:
            self.position = before
            raise CError(Errno.EINVAL)
        return self.position

    def peek(self, offset: int, size: int) -> bytes:
        start = self.position + offset
        return self.c.memory.read(
            self.pointer("text") + start, max(0, min(size, self.length - start))
        )

    def write(self, data: bytes) -> int:
        start = self.length if self.flags & O_APPEND else self.position
        fitting = data[: max(0, self.capacity - start)]
        end = start + len(fitting)
        self.c.memory.write(self.pointer("text") + start, fitting)
        if end > self.length and (end < self.capacity or not self.readable):
            self.c.memory.write(self.pointer("text") + min(end, self.capacity - 1), b"\0")
        self.position, self.length = end, max(self.length, end)
        if fitting != data:
            raise CError(Errno.ENOSPC)
        return len(data)


@export("__sim_open_memstream")
def open_memstream(c: Libc, result: Ptr, size: Ptr) -> Ptr:
    stream = Growing(c, O_WRONLY)
    stream.handles = {"text": NULL, "result": c.table.handle(result), "size": c.table.handle(size)}
    return stdio.open_in_memory(c, stream)


@export()
def fmemopen(c: Libc, text: Ptr, size: Size, mode: Ptr) -> Ptr:
    """With no `text`, the bytes follow the FILE in its block."""
    flags = stdio.flags_of(c, mode)
    stream = Fixed(c, flags)
    stream.capacity = size
    if text and flags & O_APPEND:
        stream.length = stream.position = len(c.memory.string(text, size))
    elif text and flags & O_TRUNC:
        c.memory.probe(text, size, Access.WRITE)
        c.memory.write(text, b"\0"[:size])
    elif not flags & (O_TRUNC | O_APPEND):
        stream.length = size
    file = stdio.open_in_memory(c, stream, 0 if text else size)
    stream.handles["text"] = c.table.handle(text or file + stdio.FILE_SIZE)
    return file
