"""A copying garbage collector for C (Cheney, 1970), on what the runtime knows of pointers.

The blocks that can be reached are moved side by side into an empty range, the *to-space*, and the
others are freed. Under a back end that cannot move a block to another address, it only frees.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from contextlib import suppress

from carat_sim.kernel.memory.allocator import Allocator
from carat_sim.kernel.moves.moves import Moves
from carat_sim.kernel.moves.patching import Patching
from carat_sim.kernel.moves.phases import Request
from carat_sim.machine.pointers import GRAIN
from carat_sim.machine.traps import Shortage
from carat_sim.plug_ins import blaming, plug_in
from carat_sim.runtime.allocations import Allocation

Pointer = tuple[int, int]  # its value, and the address of the block that it was made from
Block = tuple[int, list[Pointer], bool]  # its size, the pointers in it, and whether it must stay


def forward(roots: list[Pointer], heap: dict[int, Block], to_space: int) -> dict[int, int]:
    """The new address of each block that survives, by its old one."""
    forwarding: dict[int, int] = {}
    free = to_space
    waiting = deque(owner for _, owner in roots)
    waiting += (address for address, (_, _, is_pinned) in heap.items() if is_pinned)
    while waiting:
        address = waiting.popleft()
        if address in forwarding:
            continue
        size, pointers, is_pinned = heap[address]
        if is_pinned:
            forwarding[address] = address
        else:
            forwarding[address] = free
            free += size
        waiting += (owner for _, owner in pointers)
    return forwarding


class Collection:
    """One collection of one process's heap."""

    def __init__(self, moves: Moves, process: int) -> None:
        self._moves, self._process = moves, process
        self._allocator: Allocator = moves.allocator
        self._held = self._allocator.held_by(process)
        self._blocks = {each.identity: each for each in self._held if each.kind == "heap"}

    def _pointers_at(self, at: int, size: int) -> list[Pointer]:
        escapes = self._allocator.space.escapes
        stored = filter(None, map(escapes.at, escapes.overlapping(at, size)))
        return [
            (each.address, self._blocks[each.target].address)
            for each in stored
            if each.target in self._blocks
        ]

    def _pointers_in(self, block: Allocation) -> list[Pointer]:
        pieces = self._allocator.space.resident(block.address, block.end, self._process)
        return [each for low, high, at in pieces for each in self._pointers_at(at, high - low)]

    def _roots(self, in_registers: Iterable[int], library: tuple[int, int]) -> list[Pointer]:
        named = (self._blocks[each] for each in sorted(in_registers) if each in self._blocks)
        roots = [(each.address, each.address) for each in named]
        for each in self._held:
            if each.kind != "heap":
                roots += self._pointers_in(each)
        return roots + self._pointers_at(*library)

    def _described(self, block: Allocation) -> Block:
        start, end = self._allocator.extent(block)
        return end - start, self._pointers_in(block), block.is_pinned or bool(block.shared_with)

    def run(self, in_registers: Iterable[int], library: tuple[int, int]) -> int:
        """Returns how many blocks were freed."""
        by_address = {each.address: each for each in self._blocks.values()}
        heap = {address: self._described(each) for address, each in sorted(by_address.items())}
        size = sum(size for size, _, _ in heap.values())
        start = self._to_space(size)
        forwarding = self._ask(self._roots(in_registers, library), heap, start or 0, size)
        with self._allocator.space.bus.world_stopped():
            for old, new in forwarding.items() if start else ():
                if new != old and self._can_move(by_address[old]):
                    assert isinstance(self._moves, Patching)
                    self._moves.move(Request("allocation", old, "collection", new))
            for address in sorted(heap.keys() - forwarding.keys()):
                self._allocator.let_go(self._process, by_address[address])
        return len(heap) - len(forwarding)

    def _to_space(self, size: int) -> int | None:
        pool = self._allocator.space.processes[self._process].pools["heap"]
        if size and isinstance(self._moves, Patching) and not self._allocator.block_size:
            with suppress(Shortage):
                return self._allocator.find_room(pool, size, GRAIN)
        return None

    def _can_move(self, block: Allocation) -> bool:
        return block.process == self._process and block.align <= GRAIN and not block.is_swapped

    def _ask(
        self, roots: list[Pointer], heap: dict[int, Block], start: int, size: int
    ) -> dict[int, int]:
        """The kernel could not survive two blocks in one place. Losing one is the program's lot."""
        if not (name := self._allocator.settings["kernel.collector"]):
            return forward(roots, heap, start)
        collector = plug_in(name, "collector")
        with blaming(f"the collector {name}", collector):
            forwarding = {int(old): int(new) for old, new in collector(roots, heap, start).items()}
            free = start
            for new, old in sorted((new, old) for old, new in forwarding.items()):
                length, _, is_pinned = heap[old]
                if new != old:
                    if is_pinned or new % GRAIN or not free <= new <= start + size - length:
                        raise ValueError(f"the block at {old:#x} cannot go to {new:#x}")
                    free = new + length
            return forwarding
