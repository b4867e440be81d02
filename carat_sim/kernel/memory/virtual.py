"""An address space whose addresses are virtual, so that no move changes a pointer.

Each arena has addresses that no other has, so one *common* map says where its bytes are, and a
shared block has one address. A process that is lent an arena, as a forked child is, gets a map of
its own for it. `paged.py` scatters those bytes in pages, and `segmented.py` keeps them together.
"""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter

from carat_sim.hardware.bus import Bus
from carat_sim.ir.types import align_up
from carat_sim.kernel.memory.extents import Extents
from carat_sim.kernel.memory.page_map import PageMap
from carat_sim.kernel.memory.space import AddressSpace, ProcessMemory
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import Access
from carat_sim.machine.ranges import RangeMap, Run
from carat_sim.runtime.allocations import Allocation
from carat_sim.runtime.escapes import EscapeMap


class VirtualSpace(AddressSpace):
    is_virtual = True
    unit: int  # the bytes that the back end is told one permission for

    def __init__(self, bus: Bus, escapes: EscapeMap, tally: Counter[str], swap_size: int) -> None:
        super().__init__(bus, escapes, tally, swap_size)
        machine, state = self.machine, self.machine.state
        self._memory = memory = machine.memory
        self.raw.locate = c.paged_locate
        machine.connect(self.raw, "publish", self._publish)
        machine.connect(self.raw, "fetch", self._home_of)
        machine.connect(bus.raw, "page_fault", self._page_fault)
        self.addresses = bus.backend.addresses
        self._common = PageMap(state, self.raw.runs)
        self._own: dict[int, PageMap] = {}  # by process
        self._pages = PageMap(state)  # turned round: the address that each frame holds
        self._sharers = RangeMap(state, self.raw.sharers)
        self._swap = Extents(state)
        if swap_size:
            self._swap.release(memory.size, memory.size + memory.swap_size)

    @abstractmethod
    def _page_fault(self, address: int, access: int) -> bool:
        """The back end has refused an access. True if it is allowed, and can now be made."""

    @abstractmethod
    def _empty(self, pages: PageMap, start: int, end: int) -> None:
        """Take a range out of one map."""

    @abstractmethod
    def lend(self, owner: int, guest: int, start: int, end: int) -> int:
        """Give a process its own view of a range. Says how many frames they share for now."""

    def add_process(self, number: int) -> ProcessMemory:
        memory = super().add_process(number)
        self._own[number] = PageMap(self.machine.state, memory.raw.own_runs)
        return memory

    def remove_process(self, number: int) -> None:
        super().remove_process(number)
        del self._own[number]

    @property
    def swap_used(self) -> int:
        return self._memory.swap_size - self._swap.total

    # Where the bytes are

    def _map_for(self, page: int, process: int) -> PageMap:
        return self._own[process] if self.processes[process].private.at(page) else self._common

    def _maps_for(self, start: int, end: int, process: int) -> list[tuple[PageMap, int, int]]:
        parts = self.processes[process].private.within(start, end) if process else [(start, end, 0)]
        return [(self._own[process] if own else self._common, a, b) for a, b, own in parts]

    def place_of(self, page: int, process: int) -> int | None:
        return self._map_for(page, process).place_of(page)

    def resident(self, start: int, end: int, process: int = 0) -> list[Run]:
        parts = self._maps_for(start, end, process)
        return [run for pages, low, high in parts for run in pages.runs(low, high)]

    def address_of(self, at: int) -> int:
        return self._pages.place_of(at) or 0

    def frames_held(self) -> list[tuple[int, int]]:
        size = self._memory.size
        held = self._pages.runs(0, size)
        return [(start, min(end, size)) for start, end, _ in held]

    # The back end's tables

    def _publish(self, process: int, start: int, end: int) -> None:
        """Bring a process's table up to date for a range."""
        regions, unit = self.processes[process].regions, self.unit
        end = min(align_up(end, unit), self.addresses.stop)
        with self.bus.one_shootdown():
            for low, high, at in self.resident(start & -unit, end, process):
                shift = at - low
                for first, last, others in self._sharers.within(at, high + shift):
                    most = Access.READ if others else Access.WRITE
                    for begin, stop, level in regions.in_units(first - shift, last - shift, unit):
                        permission = min(level, most) if at < self._memory.size else Access.NONE
                        self.bus.permit(process, begin, stop, permission, shift)

    def _publish_map(self, pages: PageMap, start: int, end: int) -> None:
        """To each process, for the parts that it sees through this map."""
        for number, process in self.processes.items():
            if process.regions.greatest(start, end):
                for seen, low, high in self._maps_for(start, end, number):
                    if seen is pages:
                        self._publish(number, low, high)

    # What has been lent

    def has_copies(self, block: Allocation) -> bool:
        start = block.address & -self.page
        return any(each.private.greatest(start, block.end) for each in self.processes.values())

    def vacated(self, allocation: Allocation, size: int, is_freed: bool) -> None:
        if is_freed and allocation.shared_with and not allocation.has_holders:
            self._take_back(allocation.address & -self.page, align_up(allocation.end, self.page))

    def _take_back(self, start: int, end: int) -> None:
        """From every process that these pages were lent to."""
        for number, process in self.processes.items():
            for low, high, is_own in process.private.within(start, end):
                if is_own:
                    self.permit(number, low, high, Access.NONE)
                    self._empty(self._own[number], low, high)
                    process.private.set(low, high, 0)
