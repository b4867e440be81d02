"""A proxy stands between the program and one memory type (ToAST section 4.5)."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from random import Random

from carat_sim.hardware.backend import Table
from carat_sim.kernel.memory.space import AddressSpace
from carat_sim.runtime.allocations import Allocation
from carat_sim.schemes.toast.memory_types import MemoryType

LINE = 64


def lines_of(offset: int, size: int) -> range:
    return range(offset & -LINE, offset + size, LINE)


class DeviceError(Exception):
    """Raised by a proxy, before it has changed anything. The guest's handler decides what next."""


@dataclass(frozen=True)
class Region:
    """The raw bytes of one allocation, wherever it is now. The access has been checked already."""

    _space: AddressSpace
    _block: Allocation

    @property
    def id(self) -> int:
        return self._block.identity

    @property
    def size(self) -> int:
        return self._block.size

    def load(self, offset: int, size: int) -> bytes:
        return self._space.peek(self._block.address + offset, size)

    def store(self, offset: int, data: bytes) -> None:
        address, process = self._block.address + offset, self._block.process
        self._space.forget(process, address, len(data))
        self._space.poke(process, address, data)


class Proxy:
    """By itself, this is ordinary memory."""

    is_opaque = False  # memory holds something other than the bytes that were written
    is_persistent = False  # the compiler follows each write with a flush

    def __init__(self, type_: MemoryType, random: Random) -> None:
        self.type, self.random = type_, random
        self.counts: Counter[str] = Counter()

    def made(self, region: Region) -> None:
        """A region of zeros has been allocated. Its size is a multiple of 64."""

    def freed(self, region: Region) -> None:
        """It is about to go."""

    def read(self, region: Region, offset: int, size: int) -> bytes:
        return region.load(offset, size)

    def write(self, region: Region, offset: int, data: bytes) -> None:
        region.store(offset, data)

    def flush(self, region: Region, offset: int, size: int) -> None:
        """A clflush of each line of these bytes."""

    def describe(self) -> list[Table]:
        return []
