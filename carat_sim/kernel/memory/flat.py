"""A flat address space: an address is a place in physical memory, or else in the swap area."""

from __future__ import annotations

from collections import Counter

from carat_sim.hardware.bus import Bus
from carat_sim.kernel.memory.extents import Extents
from carat_sim.kernel.memory.placement import place
from carat_sim.kernel.memory.space import CODE, AddressSpace, Owner
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import SWAPPED, Access, storage
from carat_sim.runtime.allocations import Allocation
from carat_sim.runtime.escapes import EscapeMap

Permissions = list[tuple[int, int, int, Access]]  # who may do what to each part of a block


class FlatSpace(AddressSpace):
    is_virtual = False
    frames: Extents

    def __init__(self, bus: Bus, escapes: EscapeMap, tally: Counter[str], swap_size: int) -> None:
        super().__init__(bus, escapes, tally, swap_size)
        memory, state = self.machine.memory, self.machine.state
        self.raw.locate = c.flat_locate
        self.frames = Extents(state)
        for start, end in self.usable():
            self.frames.release(start, end)
        self.swap = Extents(state)
        if memory.swap_size:
            self.swap.release(SWAPPED + memory.size, SWAPPED + memory.size + memory.swap_size)
        self.swapped_permissions: dict[int, Permissions] = {}  # to give back when a block returns

    @property
    def swap_used(self) -> int:
        return self.machine.memory.swap_size - self.swap.total

    def take_frames(self, start: int, end: int) -> None:
        self.frames.claim(start, end)
        self._wipe(start, end - start)

    def reserve(self, size: int, align: int, commits: bool, owner: Owner = CODE) -> int | None:
        if (start := place(self.placement, self.frames, size, align)) is not None:
            self.take_frames(start, start + size)
        return start

    def extend(self, end: int, size: int) -> bool:
        if is_free := self.frames.is_free(end, end + size):
            self.take_frames(end, end + size)
        return is_free

    def release(self, start: int, end: int, commits: bool) -> None:
        self.frames.release(start, end)

    def resident(self, start: int, end: int, process: int = 0) -> list[tuple[int, int, int]]:
        return [(start, end, storage(start))]

    def address_of(self, at: int) -> int:
        return at if at < self.machine.memory.size else at + SWAPPED

    def _home_of(self, page: int, process: int) -> int:
        return storage(page)

    def discard(self, process: int, start: int, end: int) -> None:
        self.forget(process, start, end - start, zero=True)

    def permissions(self, block: Allocation, process: int) -> list[tuple[int, int, Access]]:
        """What a process may do to each part of a block, by offset."""
        if block.is_swapped:
            parts = self.swapped_permissions[block.identity]
            return [(low, high, level) for who, low, high, level in parts if who == process]
        regions = self.processes[process].regions.within(block.address, block.end)
        return [(low - block.address, high - block.address, Access(n)) for low, high, n in regions]

    def vacated(self, allocation: Allocation, size: int, is_freed: bool) -> None:
        if allocation.is_swapped:
            self.swap.release(allocation.address, allocation.address + size)
            self.swapped_permissions.pop(allocation.identity, None)
