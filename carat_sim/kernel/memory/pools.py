"""Pools: the allocator for blocks of one kind, such as a process's heap.

A pool carves blocks out of *arenas*, which are runs of frames. Its bookkeeping is outside guest
memory, so a page move can cut an arena anywhere between blocks. No block crosses the end of an
arena, which bounds how far a page move can have to grow.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from sortedcontainers import SortedDict

from carat_sim.ir.types import align_up
from carat_sim.kernel.memory.extents import Extents
from carat_sim.machine.pointers import PAGE, Access

GRAIN = 16
GAP = 8  # an unowned word after each block, so that running off its end reaches no other


@dataclass(frozen=True)
class PoolKind:
    permission: Access
    arena_size: int  # the least that it takes at a time; 0 if each block has pages of its own

    @cached_property
    def grain(self) -> int:
        return GRAIN if self.arena_size else PAGE


KINDS = {
    "heap": PoolKind(Access.WRITE, 4 * PAGE),
    "global": PoolKind(Access.WRITE, PAGE),
    "constant": PoolKind(Access.READ, PAGE),
    "stack": PoolKind(Access.WRITE, 0),
    "mapping": PoolKind(Access.WRITE, 0),
    "block": PoolKind(Access.WRITE, 0),
}


def rules_of(kind: str) -> PoolKind:
    """Each of ToAST's memory types has a pool too, which is like a heap."""
    return KINDS.get(kind) or KINDS["heap"]


def footprint(kind: str, size: int) -> int:
    has_gap = kind == "heap" or rules_of(kind).arena_size
    return size + (GAP + GRAIN - 1) & -GRAIN if has_gap else align_up(size, PAGE)


class Pool:
    def __init__(self, kind: str, process: int, background: Access, space: int = 0) -> None:
        self.kind, self.rules = kind, rules_of(kind)
        self.space = space  # of its memory type, if it has one
        self.process = process
        self.background = background  # the permission of the bytes between blocks
        self.arenas: SortedDict[int, int] = SortedDict()  # start -> end
        self.free = Extents()

    def arena_of(self, address: int) -> tuple[int, int] | None:
        start = next(self.arenas.irange(maximum=address, reverse=True), None)
        return (
            None if start is None or address >= self.arenas[start] else (start, self.arenas[start])
        )

    def give_back(self, start: int, end: int) -> None:
        self.free.release(start, end, self.arenas)

    def cut(self, start: int, end: int) -> list[tuple[int, int]]:
        """Take these pages out of their arena, and return the holes that were in them."""
        arena = self.arena_of(start)
        assert arena is not None and end <= arena[1]
        holes = self.free.within(start, end)
        for hole in holes:
            self.free.claim(*hole)
        del self.arenas[arena[0]]
        for low, high in ((arena[0], start), (end, arena[1])):
            if low < high:
                self.arenas[low] = high
        return holes

    def paste(self, start: int, end: int, holes: list[tuple[int, int]]) -> None:
        self.arenas[start] = end
        for hole in holes:
            self.give_back(*hole)

    def idle_pages(self, unit: int) -> list[tuple[int, int]]:
        pages = ((align_up(start, unit), end & -unit) for start, end in self.free)
        return [(start, end) for start, end in pages if start < end]
