"""Memory, its allocations and the pointers among them, a screenful at a time.

No answer looks at every allocation, so a large heap costs no more than a small one.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from heapq import nsmallest
from itertools import islice
from operator import attrgetter

from carat_sim.ir.debug import Location
from carat_sim.ir.types import align_up
from carat_sim.kernel import naming
from carat_sim.kernel.process.process import ENTRY_SIZE, Thread
from carat_sim.kernel.system import System
from carat_sim.machine.pointers import PAGE, WORD, identity_of
from carat_sim.runtime import registers
from carat_sim.runtime.allocations import Allocation

_START = attrgetter("start")
_MOST_FRAMES = 8  # whose registers count as pointers out of a stack


@dataclass(frozen=True)
class Block:
    id: int
    name: str
    kind: str
    address: int
    size: int
    process: int
    escapes: int
    swapped: bool
    pin: str | None  # the reason
    made_at: Location | None


@dataclass(frozen=True)
class Link:
    """A pointer. A register's holder is its thread's stack, and it has no address."""

    holder: int
    name: str
    address: int | None
    target: int
    points_to: str
    value: int
    is_stale: bool = False


@dataclass(frozen=True)
class Area:
    """Physical memory that is in use for one thing, and the address that the guest knows it by."""

    start: int
    end: int
    kind: str
    process: int
    address: int


class MemoryView:
    def __init__(self, system: System) -> None:
        self._system = system
        self.size = system.memory.size
        self.is_virtual = system.pager is not None
        self.count = len(system.table.live)

    def _block(self, each: Allocation) -> Block:
        system = self._system
        pin = naming.pin(system, each).partition(" is pinned: ")[2] if each.pin else None
        is_out = each.is_swapped or any(
            at >= self.size for _, at, _ in system.pieces(each.address, 1, each.process)
        )
        return Block(
            each.identity, naming.brief(system, each), each.kind, each.address, each.size,
            each.process, len(each.escapes), is_out, pin,
            naming.place(system, each.process, each.made),
        )  # fmt: skip

    def block(self, identity: int | None) -> Block | None:
        found = self._system.table.live.get(identity or 0)
        return self._block(found) if found else None

    def blocks(self, first: int, count: int) -> list[Block]:
        """In address order."""
        return list(map(self._block, self._system.table.window(first, count)))

    def index_of(self, block: Block) -> int:
        return self._system.table.rank(block.address)

    def newest(self) -> Block | None:
        """The last heap block to be made, or else the last allocation of any kind."""
        live = self._system.table.live.values()
        heap = (each for each in islice(reversed(live), 100) if each.kind == "heap")
        return self._block(next(heap, next(reversed(live)))) if live else None

    def roots(self) -> list[int]:
        """The stacks and the first few globals."""
        early = islice(self._system.table.live.values(), 200)
        own = (each for each in early if each.kind == "global" and each.symbol[:1] != "<")
        stacks = [thread.stack.identity for thread in self._system.threads.values()]
        return stacks + [each.identity for each in own]

    # Physical memory

    @cached_property
    def areas(self) -> list[Area]:
        system, found = self._system, []
        for number, process in system.processes.items():
            image = process.image
            code = image.start, image.start + align_up(ENTRY_SIZE * len(image.entries), PAGE)
            spans = [
                (kind, *a) for kind, pool in process.pools.items() for a in pool.arenas.items()
            ]
            for kind, start, end in (("code", *code), *spans):
                runs = system.pager.within(start, end) if system.pager else [(start, end, start)]
                found += [
                    Area(at, at + b - a, kind, number, a) for a, b, at in runs if at < self.size
                ]
        return sorted({each.start: each for each in found}.values(), key=lambda each: each.start)

    def area_at(self, physical: int) -> Area | None:
        index = bisect_right(self.areas, physical, key=_START) - 1
        return self.areas[index] if index >= 0 and physical < self.areas[index].end else None

    def physical(self, block: Block, offset: int = 0, size: int | None = None) -> int | None:
        """Where the first of some bytes that is in memory is."""
        pieces = self._system.pieces(block.address + offset, size or block.size or 1, block.process)
        return next((at for _, at, _ in pieces if at < self.size), None)

    def owner(self, physical: int, size: int = 1) -> tuple[int, int] | None:
        """The last allocation that has any of these bytes, and their offset in it."""
        if not (area := self.area_at(physical)):
            return None
        address = area.address + physical - area.start
        found = self._system.table.at_or_below(address + size - 1)
        return (found.identity, address - found.address) if found and found.end > address else None

    def is_pinned(self, identity: int) -> bool:
        return self._system.table.live[identity].pin is not None

    def has_pointer(self, physical: int, size: int) -> bool:
        return self._system.memory.shadow.find(b"\1", physical, physical + size) >= 0

    def bytes_at(self, physical: int, size: int) -> bytes:
        return self._system.memory.data[physical : physical + size]

    def swapped(self, most: int) -> list[Block]:
        """Those that patching has moved to the swap area."""
        table = self._system.table
        last = table.window(max(0, self.count - most), most)
        return [self._block(each) for each in last if each.is_swapped]

    # Pointers

    def name_at(self, identity: int, offset: int) -> str:
        holder = self._system.table.live[identity]
        return naming.part(self._system, holder, holder.address + offset, set(), naming.brief)[0]

    def link_at(self, physical: int) -> Link | None:
        system = self._system
        holder = naming.holder_of(system, physical)
        if not holder or physical not in system.escapes.slots:
            return None
        address = naming.address_of(system, physical)
        name = self.name_at(holder.identity, address - holder.address)
        pointer = system.escapes.slots[physical]
        target = system.table.live.get(identity_of(pointer))
        is_astray = target is not None and not 0 <= (pointer & WORD) - target.address <= target.size
        is_stale = is_astray and physical in system.escapes.untracked
        return self._link(holder.identity, name, address, pointer, is_stale)

    def _link(
        self, holder: int, name: str, address: int | None, pointer: int, is_stale: bool = False
    ) -> Link:
        system, value = self._system, pointer & WORD
        target = system.table.live.get(registers.target_of(pointer))
        if not target:
            return Link(holder, name, address, 0, "a freed block", value)
        # In the middle of a move, a patched pointer is ahead of its block.
        ahead = value - (system.mover.delta if system.mover else 0)
        shown = ahead if abs(ahead - target.address) < abs(value - target.address) else value
        called = naming.pointer(system, target, target.address if is_stale else shown, naming.brief)
        return Link(holder, name, address, target.identity, called, value, is_stale)

    def _in_registers(self, thread: Thread, depths: list[int]) -> Iterator[Link]:
        for depth in depths:
            for name, _, pointer in registers.pointers_in(
                thread.process.image.code, thread.frames[depth]
            ):
                called = naming.register(thread, depth, name)
                yield self._link(thread.stack.identity, called, None, pointer)

    def _top_frames(self, thread: Thread) -> list[int]:
        return list(range(len(thread.frames)))[: -_MOST_FRAMES - 1 : -1]

    def pointers_to(self, identity: int, most: int) -> list[Link]:
        held = (
            link
            for thread in self._system.threads.values()
            for link in self._in_registers(thread, self._top_frames(thread))
            if link.target == identity
        )
        slots = nsmallest(most, self._system.table.live[identity].escapes)
        return [*filter(None, map(self.link_at, slots)), *dict.fromkeys(islice(held, most))][:most]

    def pointers_from(self, identity: int, most: int) -> list[Link]:
        return list(islice(self._pointers_from(self._system.table.live[identity]), most))

    def _pointers_from(self, block: Allocation) -> Iterator[Link]:
        system = self._system
        for thread in system.threads.values():
            if thread.stack is block:
                yield from self._in_registers(thread, self._top_frames(thread))
        for _, at, length in system.pieces(block.address, block.size, block.process):
            end = at + length
            while (at := system.memory.shadow.find(b"\1", at, end)) >= 0:
                yield from filter(None, [self.link_at(at)])
                at += 8
