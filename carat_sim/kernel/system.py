"""The whole state of a machine. The rest of the kernel is functions over it."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from random import Random
from typing import TYPE_CHECKING, Any

from carat_sim.config import Settings
from carat_sim.ir.debug import Location
from carat_sim.ir.demangle import demangle
from carat_sim.kernel.memory.extents import Extents
from carat_sim.kernel.memory.pager import Pager
from carat_sim.kernel.process.process import Process, Thread
from carat_sim.machine.counts import Counts
from carat_sim.machine.cpu import Cpu
from carat_sim.machine.events import Events
from carat_sim.machine.memory import Memory
from carat_sim.machine.pointers import FIRST_ADDRESS, PAGE, SWAPPED, WORD, Access
from carat_sim.protection.backend import Backend, Hardware
from carat_sim.protection.bus import Bus
from carat_sim.protection.data_cache import DataCache
from carat_sim.protection.tables import TableMemory
from carat_sim.runtime.allocations import Allocation, AllocationTable, Trace
from carat_sim.runtime.escapes import EscapeMap
from carat_sim.runtime.provenance import Provenance

if TYPE_CHECKING:
    from carat_sim.kernel.moves.mover import Mover


@dataclass(frozen=True)
class Stale:
    """A pointer that the paper's tracking did not patch."""

    slot: str
    identity: int
    value: int
    move: int


@dataclass
class Swap:
    capacity: int
    free: Extents = field(default_factory=Extents)
    used: int = 0
    # What each process could do to each part of a block, to give back when it returns.
    permissions: dict[int, list[tuple[int, int, int, Access]]] = field(default_factory=dict)


class System:
    def __init__(
        self,
        memory: Memory,
        swap_capacity: int,
        backend: type[Backend],
        settings: Settings,
        seed: int,
        events: Events,
    ) -> None:
        self.memory = memory
        self.settings = settings
        self.seed = seed
        self.events = events
        # The one size that the kernel hands out, or 0 if it hands out any.
        self.block_size = settings.number("kernel.block_size") * (settings["kernel.blocks"] == "on")
        self.splits_stacks = bool(self.block_size) or settings["kernel.stack"] == "split"
        self.counts = Counts()
        self.idle = 0  # nanoseconds in which every thread was asleep
        self.tally: Counter[str] = Counter()  # the kernel's own counters
        self.library_words = 0  # that the C library has read or written for the program
        self.frames = Extents()
        self.frames.release(FIRST_ADDRESS, memory.size)
        self.swap = Swap(swap_capacity)
        if memory.swap_size:
            self.swap.free.release(SWAPPED + memory.size, SWAPPED + memory.size + memory.swap_size)
        self.ages: dict[int, tuple[int, str]] = {}  # arena -> its pool, oldest first
        self.residue = 0  # the free bytes that the last compaction could not gather
        self.last_fragmentation: tuple[float, float] | None = None  # before and after it
        self.table = AllocationTable()
        exact = settings["carat.tracking"] == "exact"
        self.provenance = Provenance(self.table, events, self.where, exact)
        self.escapes = EscapeMap(memory, self.table, self.provenance, events)
        self.stale: dict[tuple[str, int], Stale] = {}
        self.processes: dict[int, Process] = {}
        self.threads: dict[int, Thread] = {}  # those that have not finished
        self.finished: dict[int, Thread] = {}  # and have not been joined
        self.current: Thread | None = None
        self.mover: Mover | None = None  # the move that is under way between two instructions
        self.awaits_input = False  # nothing runs until the user types
        self.cpus: dict[int, Cpu] = {}  # by process; not state, and made again after a restore
        self.cache = DataCache(settings, self.random) if settings["cache.model"] == "on" else None
        self.bus = Bus(memory)
        tables = TableMemory(self.cache.touch_table if self.cache else None)
        services = self.random, self.bus.expire, self.guards_executed
        self.bus.backend = backend(Hardware(memory.size, settings, tables, *services))
        self.pager: Pager | None = None  # with one, `frames` and `swap` above go unused
        if backend.moves_by == "remapping":
            self.pager = Pager(
                memory, swap_capacity, self.escapes, self.bus, self.processes, self.tally
            )
            self.bus.page_fault = self.pager.page_fault

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"cpus": {}}

    def random(self, stream: str) -> Random:
        """Each use of chance has its own stream, so that one does not disturb another."""
        return Random(f"{self.seed} {stream}")

    @property
    def thread(self) -> Thread:
        assert self.current is not None
        return self.current

    def _cpu(self) -> Cpu | None:
        return self.cpus.get(self.current.process.number) if self.current else None

    def counts_now(self) -> Counts:
        cpu = self._cpu()
        return self.counts.plus(cpu.burnt_so_far()) if cpu else self.counts

    def instructions(self) -> int:
        return self.counts_now().instructions

    def nanoseconds(self) -> int:
        """Guest time: an instruction takes a nanosecond."""
        return self.instructions() + self.idle

    def guards_executed(self) -> int:
        return self.counts_now().guards + self.bus.extra_guards

    def trace(self, below: int = 0) -> Trace:
        """`below` is how many Python calls are sure to lie between running code and this one."""
        thread = self.current
        cpu = self.cpus.get(thread.process.number) if thread else None
        return cpu.backtrace(thread.frames, below + 1) if thread and cpu else ()

    def where(self) -> tuple[int, Trace]:
        return self.current.process.number if self.current else 1, self.trace()

    def locations(self, process: int, trace: Trace) -> list[Location]:
        code = self.processes[process].image.code
        found = []
        for function, pc in trace:
            plan = code.plan(function)
            found += [
                Location(each.function or demangle(function), each.file, each.line, each.column)
                for each in code.program.module.debug.locations(plan.location(pc))
            ] or [Location(demangle(function))]
        return found

    def permit(self, process: int, start: int, end: int, permission: Access) -> None:
        """Change a process's regions, and tell the back end."""
        regions = self.processes[process].regions
        _, reach, first = regions.find(start)
        if first is permission and end <= reach:
            return
        shifts = self.processes[process].shifts
        before = {each for _, _, each in regions.within(start, end)}
        if before - {permission}:
            regions.set(start, end, permission)
            if shifts.count:
                shifts.set(start, end, 0)
            if self.pager:
                self.pager.publish(process, start, end)
            else:
                self.bus.backend.permit(process, start, end, permission, 0)
            if max(before) > permission:
                self.bus.invalidate()

    # The kernel's own view of guest addresses: nothing here is checked or counted.

    def pieces(self, address: int, size: int, process: int = 0) -> list[tuple[int, int, int]]:
        """How far in, where in `Memory` and how long each piece is. Untouched pages are nowhere."""
        process, end = process or self.bus.domain or 1, address + size
        if pager := self.pager:
            if not pager.private and (run := pager.runs.get(address & -PAGE)) and end <= run[0]:
                return [(0, run[1] + address % PAGE, size)] * bool(size)
            if not pager.private:
                return [
                    (low - address, at, high - low) for low, high, at in pager.within(address, end)
                ]
            lows = (max(page, address) for page in range(address & -PAGE, end, PAGE))
            found = ((low, pager.locate(process, low)) for low in lows)
            return [
                (low - address, at, min(end - low, PAGE - low % PAGE)) for low, at in found if at
            ]
        shifts = self.processes[process].shifts
        runs = shifts.within(address, end) if shifts.count else [(address, end, 0)]
        return [(low - address, storage(low + shift), high - low) for low, high, shift in runs]

    def peek(self, address: int, size: int) -> bytes:
        data = bytearray(size)
        for done, at, length in self.pieces(address, size):
            data[done : done + length] = self.memory.data[at : at + length].ljust(length, b"\0")
        return bytes(data)

    def poke(self, process: int, address: int, data: bytes) -> int:
        """Write over plain data, and return where in `Memory` it starts."""
        offsets = []
        for page in range(address & -PAGE, address + len(data), PAGE):
            low, high = max(page, address), min(page + PAGE, address + len(data))
            at = self.pager.bring_in(page, process) + low - page if self.pager else storage(low)
            self.memory.data[at : at + high - low] = data[low - address : high - address]
            offsets.append(at)
        return offsets[0]

    def put_pointer(self, holder: Allocation, offset: int, value: int) -> None:
        address = holder.address + offset
        at = self.poke(holder.process, address, (value & WORD).to_bytes(8, "little"))
        if self.pager and address % PAGE > PAGE - 8:
            self.provenance.observe(value, "a pointer to it was split in two")
        else:
            self.escapes.store_word(at, value & WORD if value < 0 else value, True)

    def forget(self, address: int, size: int, zero: bool = False, process: int = 0) -> None:
        """These bytes are dead, so the pointers in them are no longer escapes."""
        pieces = (
            self.pieces(address, size, process)
            if self.pager
            else ((0, address & SWAPPED - 1, size),)
        )
        for _, at, length in pieces:
            self.escapes.clobber(at, length)
            if zero:
                self.memory.zero(at, length)


def storage(address: int) -> int:
    """Where in `Memory` an address's bytes are, whether or not they are swapped out."""
    return address & SWAPPED - 1
