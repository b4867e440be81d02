"""An address space says where the bytes of an address are, and who may use them.

It is flat, paged or segmented. Nothing here is checked or counted: this is the kernel's own view.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from carat_sim.hardware.bus import Bus
from carat_sim.kernel.memory.extents import Extents
from carat_sim.kernel.memory.pools import Pool
from carat_sim.kernel.memory.registers import Registers
from carat_sim.kernel.memory.replacer import Replacer
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import FIRST_ADDRESS, NOWHERE, WORD, Access, Pointer
from carat_sim.machine.ranges import RangeMap
from carat_sim.runtime.allocations import Allocation
from carat_sim.runtime.escapes import EscapeMap

_LARGE_PAGE = 2 << 20


class Owner(NamedTuple):
    """Of an arena."""

    process: int
    kind: str


CODE = Owner(0, "code")


class FreeFrames(Protocol):
    @property
    def total(self) -> int: ...

    def __iter__(self) -> Iterator[tuple[int, int]]: ...


class SynonymTables(NamedTuple):
    """As `Synonyms` in `space.h`."""

    blocks: RangeMap
    origins: RangeMap
    permissions: RangeMap


@dataclass
class ProcessMemory:
    raw: Any
    regions: RangeMap
    translations: RangeMap  # segment translation
    private: RangeMap  # under paging, the addresses that it has its own view of
    synonyms: SynonymTables
    pools: dict[str, Pool] = field(default_factory=dict)
    faults: Counter[str] = field(default_factory=Counter)  # minor, and major if they read swap


class AddressSpace(ABC):
    is_virtual: bool
    frames: FreeFrames

    def __init__(self, bus: Bus, escapes: EscapeMap, tally: Counter[str], swap_size: int) -> None:
        self.machine = bus.machine
        self.bus = bus
        self.page = self.machine.page
        self.heap_unit = self.page  # the heap grows by multiples of this
        self.large_heap_unit = 0  # and once it is this large, by this much
        self.escapes = escapes
        self.tally = tally
        self.swap_size = swap_size  # as stated; the area itself is larger
        self.processes: dict[int, ProcessMemory] = {}
        self.raw = self.machine.cpu.space = self.machine.state.take("Space")
        bus.raw.reach_synonym = c.synonym_reach
        self.library_area = Extents(self.machine.state)  # what of it is free
        self.library_area.release(*self.machine.memory.library_area)
        self.registers = Registers(self.machine, escapes, self.raw)
        # The run's modelled cycles so far, by cause. The timing model stands above the kernel.
        self.bill: Callable[[], dict[str, int]] = dict
        settings = bus.settings
        self.placement, replacement = settings["kernel.placement"], settings["kernel.replacement"]
        self.replacer = None if replacement == "sweep" else Replacer(bus, replacement)
        self.foreign = self._fragment(settings.number("kernel.fragmentation"))

    def _fragment(self, percent: int) -> list[tuple[int, int]]:
        """Frames that someone else holds for good: one in each of some runs of 2 MB."""
        random, size = self.machine.random("fragmentation"), self.machine.memory.size
        runs = range(0, size, _LARGE_PAGE)
        chosen = sorted(random.sample(runs, len(runs) * percent // 100))
        frames = (
            range(max(at, FIRST_ADDRESS), min(at + _LARGE_PAGE, size), self.page) for at in chosen
        )
        return [(frame, frame + self.page) for frame in map(random.choice, frames)]

    def usable(self) -> list[tuple[int, int]]:
        """The physical memory that the kernel starts with."""
        starts = [FIRST_ADDRESS, *(end for _, end in self.foreign)]
        ends = [*(start for start, _ in self.foreign), self.machine.memory.size]
        return [(start, end) for start, end in zip(starts, ends, strict=True) if start < end]

    @property
    @abstractmethod
    def swap_used(self) -> int: ...

    @abstractmethod
    def reserve(self, size: int, align: int, commits: bool, owner: Owner = CODE) -> int | None:
        """Addresses for an arena of zeros. Unless it commits, its pages may find no room later."""

    def set_aside(self, start: int, end: int) -> None:  # noqa: B027 - most need not
        """An arena has just released these addresses, and may want to `extend` over them."""

    @abstractmethod
    def extend(self, end: int, size: int) -> bool:
        """Reserve the addresses that follow an arena's end, if they are free."""

    @abstractmethod
    def release(self, start: int, end: int, commits: bool) -> None:
        """No process may have a permission here any more."""

    @abstractmethod
    def resident(self, start: int, end: int, process: int = 0) -> list[tuple[int, int, int]]:
        """The start, end and offset in Memory of each part of a range that is anywhere."""

    @abstractmethod
    def address_of(self, at: int) -> int:
        """The address of a byte of Memory."""

    @abstractmethod
    def _home_of(self, page: int, process: int) -> int:
        """Where in Memory a page is, once it has been given a place that a process may write."""

    @abstractmethod
    def vacated(self, allocation: Allocation, size: int, is_freed: bool) -> None:
        """An allocation that was swapped out or shared has left the `size` bytes that it had."""

    @abstractmethod
    def discard(self, process: int, start: int, end: int) -> None:
        """These whole pages are now zeros to a process."""

    def disinherit(self, process: int) -> None:
        """A process has ended, and gives up what it was lent."""
        private = self.processes[process].private
        for start, end, _ in list(private):
            self.discard(process, start, end)
            private.set(start, end, 0)

    def has_copies(self, block: Allocation) -> bool:
        return False

    def add_process(self, number: int) -> ProcessMemory:
        state = self.machine.state
        size = c.ffi.sizeof("ProcessMemory")
        record = c.state_nth(state.raw, c.ffi.addressof(self.raw.processes), number, size)
        raw = c.ffi.cast("ProcessMemory *", record)
        regions, translations, own = (
            RangeMap(state, each) for each in (raw.regions, raw.translations, raw.own)
        )
        maps = (RangeMap(state, getattr(raw.synonyms, each)) for each in SynonymTables._fields)
        raw.held.state = state.raw
        self.processes[number] = ProcessMemory(
            raw, regions, translations, own, SynonymTables(*maps)
        )
        return self.processes[number]

    def remove_process(self, number: int) -> None:
        """It has ended, and none of its arenas is left."""
        del self.processes[number]

    def permit(self, process: int, start: int, end: int, permission: Access) -> None:
        """Change a process's regions, and tell the back end."""
        self.machine.call(c.space_permit, process, start, end, permission)

    def meaning(self, process: int, pointer: Pointer) -> Pointer:
        """For a synonym, the pointer to the same byte in its block. Any other is left as it is."""
        meant = c.synonym_meaning(self.machine.cpu, process, (pointer.address, pointer.identity))
        return Pointer(meant.bits, meant.identity)

    def pieces(self, address: int, size: int, process: int = 0) -> list[tuple[int, int, int]]:
        """How far in, where in Memory and how long each piece is. Untouched pages are nowhere."""
        process = process or self.bus.domain or 1
        pieces = []
        done = 0
        while done < size:
            piece = c.space_view(self.machine.cpu, process, address + done & WORD)
            length = min(piece.length, size - done)
            if piece.at != NOWHERE:
                pieces.append((done, piece.at, length))
            done += length
        return pieces

    def peek(self, address: int, size: int, process: int = 0) -> bytes:
        data = bytearray(size)
        for done, at, length in self.pieces(address, size, process):
            data[done : done + length] = self.machine.memory.data[at : at + length]
        return bytes(data)

    def poke(self, process: int, address: int, data: bytes) -> list[int]:
        """Write over plain data. Returns where in Memory the part in each page starts."""
        offsets = []
        for page in range(address & -self.page, address + len(data), self.page):
            low = max(page, address)
            high = min(page + self.page, address + len(data))
            offsets.append(self._home_of(page, process) + low - page)
            self.machine.memory.write(offsets[-1], data[low - address : high - address])
        return offsets

    def put_pointer(self, holder: Allocation, offset: int, value: Pointer) -> None:
        address = holder.address + offset
        first, *rest = self.poke(holder.process, address, value.address.to_bytes(8, "little"))
        if rest and self.is_virtual:
            self.machine.call(c.observe_split, value.identity)
        else:
            self.escapes.store(first, value)

    def forget(self, process: int, address: int, size: int, zero: bool = False) -> None:
        """These bytes are dead, so the pointers in them are no longer escapes."""
        self.machine.call(c.space_forget, process, address, size, zero)

    def _wipe(self, at: int, size: int) -> None:
        """Frames are handed out zeroed, so that no process sees another's leavings."""
        self.escapes.clobber(at, size)
        c.memory_fill(c.ffi.addressof(self.machine.cpu.memory), at, size, 0)
        self.tally["pages_allocated"] += size // self.page
