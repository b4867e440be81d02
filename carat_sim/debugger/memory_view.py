"""Memory, its allocations and the pointers among them, a screenful at a time.

No answer looks at every allocation, so a large heap costs no more than a small one.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from operator import attrgetter

from carat_sim.ir.debug import DebugInfo, Location
from carat_sim.ir.types import align_up
from carat_sim.kernel.kernel import Kernel
from carat_sim.kernel.naming import register_name
from carat_sim.machine.frames import Context
from carat_sim.machine.pointers import Pointer
from carat_sim.machine.slots import scalars_of
from carat_sim.runtime.allocations import Allocation

_START, _IDENTITY = attrgetter("start"), attrgetter("identity")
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
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._table, self._space, self._names = kernel.table, kernel.space, kernel.names
        self.size = kernel.machine.memory.size
        self.page = kernel.machine.page
        self.is_virtual = kernel.space.is_virtual
        self.count = len(kernel.table)

    def _viewer(self, block: Allocation) -> int:
        return self._kernel.allocator.viewer(block)

    def _block(self, each: Allocation) -> Block:
        pin = self._names.pin(each).partition(" is pinned: ")[2] if each.is_pinned else None
        pieces = self._space.pieces(each.address, 1, self._viewer(each))
        is_out = any(at >= self.size for _, at, _ in pieces)
        return Block(
            each.identity, self._names.allocation(each, is_brief=True), each.kind, each.address,
            each.size, self._viewer(each), each.escape_count, is_out, pin,
            self._names.place(each.made),
        )  # fmt: skip

    def block(self, identity: int | None) -> Block | None:
        found = self._table.live(identity or 0)
        return self._block(found) if found else None

    def blocks(self, first: int, count: int) -> list[Block]:
        """In address order."""
        return list(map(self._block, self._table.window(first, count)))

    def index_of(self, block: Block) -> int:
        return self._table.rank(block.address)

    def newest(self) -> Block | None:
        """The last heap block to be made, or else the last allocation of any kind."""
        of_each_kind = filter(None, map(self._table.newest, self._table.kinds))
        last = self._table.newest("heap") or max(of_each_kind, key=_IDENTITY, default=None)
        return self._block(last) if last else None

    def roots(self) -> list[int]:
        """The stacks and the first few globals."""
        symbols = islice(self._table.symbols.items(), 200)
        early = (self._table.live(identity) for identity, name in symbols if name[:1] != "<")
        stacks = [
            each.raw.stack.block.identity for each in self._kernel.contexts.by_thread.values()
        ]
        return stacks + [each.identity for each in early if each and each.kind == "global"]

    # Physical memory

    @cached_property
    def areas(self) -> list[Area]:
        found = []
        for number, memory in self._space.processes.items():
            image, pools = self._kernel.scheduler.processes[number].image, memory.pools
            code = image.start, image.start + align_up(image.size, self.page)
            spans = [(kind, *arena) for kind, pool in pools.items() for arena in pool.spans()]
            spans += self._inherited(number)
            for kind, start, end in (("code", *code), *spans):
                for low, high, at in self._space.resident(start, end, number):
                    if at < self.size:
                        found.append(Area(at, at + high - low, kind, number, low))
        return sorted({each.start: each for each in found}.values(), key=_START)

    def _inherited(self, process: int) -> Iterator[tuple[str, int, int]]:
        """The parts of other processes' arenas that it has its own view of."""
        private = self._space.processes[process].private
        for pool in self._kernel.allocator.pools() if len(private) else ():
            for arena in pool.spans():
                parts = private.within(*arena)
                yield from ((pool.kind, low, high) for low, high, is_own in parts if is_own)

    def area_at(self, physical: int) -> Area | None:
        index = bisect_right(self.areas, physical, key=_START) - 1
        return self.areas[index] if index >= 0 and physical < self.areas[index].end else None

    def physical(self, block: Block, offset: int = 0, size: int | None = None) -> int | None:
        """Where the first of some bytes that is in memory is."""
        pieces = self._space.pieces(block.address + offset, size or block.size or 1, block.process)
        return next((at for _, at, _ in pieces if at < self.size), None)

    def owner(self, physical: int, size: int = 1) -> tuple[int, int] | None:
        """The last allocation that has any of these bytes, and their offset in it."""
        if not (area := self.area_at(physical)):
            return None
        address = area.address + physical - area.start
        found = self._table.at_or_below(address + size - 1)
        return (found.identity, address - found.address) if found and found.end > address else None

    def is_pinned(self, identity: int) -> bool:
        return self._table[identity].is_pinned

    def _is_in_memory(self, physical: int, size: int) -> bool:
        memory = self._kernel.machine.memory
        return 0 <= physical <= physical + size <= memory.size + memory.swap_size

    def pointer_slots(self, physical: int, size: int) -> list[int]:
        is_there = self._is_in_memory(physical, size)
        return self._kernel.escapes.overlapping(physical, size) if is_there else []

    def bytes_at(self, physical: int, size: int) -> bytes:
        return self._kernel.machine.memory.data[physical : physical + size]

    def swapped(self, most: int) -> list[Block]:
        """Those that patching has moved to the swap area."""
        last = self._table.window(max(0, self.count - most), most)
        return [self._block(each) for each in last if each.is_swapped]

    # Pointers

    def name_at(self, identity: int, offset: int) -> str:
        holder = self._table[identity]
        return self._names.part(holder, holder.address + offset, is_brief=True)[0]

    def size_at(self, identity: int, offset: int) -> int:
        """Of the scalar that is there, or of a word if its type is not known."""
        holder = self._table[identity]
        size = DebugInfo.size(self._names.part(holder, holder.address + offset)[1])
        return min(size if 0 < size <= 8 else 8, holder.size - offset)

    def unwritten(self, identity: int, offset: int, size: int) -> list[bool]:
        holder = self._table[identity]
        return holder.unwritten(holder.address + offset, size)

    def link_at(self, physical: int) -> Link | None:
        escapes = self._kernel.escapes
        pointer = escapes.at(physical) if self._is_in_memory(physical, 8) else None
        if pointer is None or not (holder := self._names.holder_of(physical)):
            return None
        address = self._space.address_of(physical)
        name = self.name_at(holder.identity, address - holder.address)
        target = self._table.live(pointer.identity)
        is_astray = target is not None and not target.address <= pointer.address <= target.end
        is_stale = is_astray and not escapes.is_tracked(physical)
        return self._link(holder.identity, name, address, pointer, is_stale)

    def _link(
        self, holder: int, name: str, address: int | None, pointer: Pointer, is_stale: bool = False
    ) -> Link:
        value = pointer.address
        target = self._table.live(pointer.target)
        if not target:
            return Link(holder, name, address, 0, "a freed block", value)
        shown = self._names.behind(target, value)
        called = self._names.pointer(target, target.address if is_stale else shown, is_brief=True)
        return Link(holder, name, address, target.identity, called, value, is_stale)

    def _in_registers(self, context: Context) -> Iterator[Link]:
        code, stack = context.code, context.raw.stack.block.identity
        for frame in islice(context.own_frames(), _MOST_FRAMES):
            function = code.program.shown(frame.routine.name)
            for name, value in frame.registers().items():
                for pointer in (each for each in scalars_of(value) if isinstance(each, Pointer)):
                    called = f"{function}: {register_name(code, frame.routine, name)}"
                    yield self._link(stack, called, None, pointer)

    def pointers_to(self, identity: int, most: int) -> list[Link]:
        contexts = self._kernel.contexts.all
        links = (link for context in contexts for link in self._in_registers(context))
        held = (link for link in links if link.target == identity)
        slots = self._kernel.escapes.slots_to(self._table[identity], most)
        return [*filter(None, map(self.link_at, slots)), *dict.fromkeys(islice(held, most))][:most]

    def pointers_from(self, identity: int, most: int) -> list[Link]:
        return list(islice(self._pointers_from(self._table[identity], most), most))

    def _pointers_from(self, block: Allocation, most: int) -> Iterator[Link]:
        owner = self._kernel.contexts.owner(block.identity, self._viewer(block))
        if owner and owner.raw.stack.block.identity == block.identity:
            yield from self._in_registers(owner)
        for _, at, length in self._space.pieces(block.address, block.size, self._viewer(block)):
            yield from filter(
                None, map(self.link_at, self._kernel.escapes.overlapping(at, length, most))
            )
