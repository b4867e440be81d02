"""A shared mapping of a file. While it lasts, its memory holds the true bytes of that range."""

from __future__ import annotations

from dataclasses import dataclass

from carat_sim.kernel.memory.space import AddressSpace
from carat_sim.runtime.allocations import Allocation


@dataclass(eq=False)
class FileView:
    space: AddressSpace
    block: Allocation
    offset: int  # in the file

    @property
    def end(self) -> int:
        return self.offset + self.block.size

    def read(self, start: int, end: int, pins: bool) -> tuple[int, bytes]:
        """The part of a range that it maps, and where that starts. A pointer becomes a number."""
        start = max(start, self.offset)
        address = self.block.address + start - self.offset
        size = max(min(end, self.end) - start, 0)
        for _, at, length in self.space.pieces(address, size, self.block.process) if pins else ():
            self.space.escapes.expose(at, length)
        return start, self.space.peek(address, size, self.block.process)

    def write(self, start: int, data: bytes) -> None:
        low = max(start, self.offset)
        high = min(start + len(data), self.end)
        if low < high and not self.block.is_freed:
            address = self.block.address + low - self.offset
            self.space.forget(self.block.process, address, high - low)
            self.space.poke(self.block.process, address, data[low - start : high - start])
