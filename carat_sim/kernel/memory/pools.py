"""Pools: the allocator for blocks of one kind, such as a process's heap.

A pool carves blocks out of *arenas*, which are runs of pages. `pools.c` makes and frees the blocks.
Here the arenas come and go.
"""

from __future__ import annotations

from array import array
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from carat_sim.ir.types import align_up
from carat_sim.kernel.memory.extents import Extents
from carat_sim.machine.pointers import PAGE, Access
from carat_sim.machine.ranges import RangeMap
from carat_sim.machine.state import State


class Rules(NamedTuple):
    permission: Access
    arena_size: int  # the least that it takes at a time; 0 if each block has pages of its own


RULES = {
    "heap": Rules(Access.WRITE, 4 * PAGE),
    "global": Rules(Access.WRITE, PAGE),
    "constant": Rules(Access.READ, PAGE),
    "stack": Rules(Access.WRITE, 0),
    "mapping": Rules(Access.WRITE, 0),
    "block": Rules(Access.WRITE, 0),
}


class Pool:
    def __init__(
        self, state: State, kind: str, process: int, rules: Rules, background: Access, space: int
    ) -> None:
        self.kind, self.process, self.rules = kind, process, rules
        self.background = background  # the permission of the bytes between blocks
        self.space = space  # of its memory type, if it has one
        self.raw = state.take("Pool")
        self.raw.process, self.raw.background = process, background
        self.raw.permission, self.raw.arena_size = rules
        self.free = Extents(state, self.raw.free)
        self.arenas = RangeMap(state, self.raw.arenas)  # each has its age as its value
        self._ages, self._starts = array("Q"), array("Q")  # of each arena, from the oldest

    def spans(self) -> list[tuple[int, int]]:
        return [(start, end) for start, end, _ in self.arenas]

    def arena_of(self, address: int) -> tuple[int, int] | None:
        found = self.arenas.at(address)
        return found[:2] if found else None

    def cut(self, start: int, end: int, age: int) -> list[tuple[int, int]]:
        """Take these pages out of their arena, and return the holes that were in them.

        What is left after them is a new arena, of this age.
        """
        arena = self.arenas.at(start)
        assert arena is not None and end <= arena[1]
        holes = self.free.within(start, end)
        for hole in holes:
            self.free.claim(*hole)
        self.arenas.set(start, arena[1], 0)
        if start == arena[0]:
            self._forget(arena[2])
        if end < arena[1]:
            self.paste(end, arena[1], [], age)
        return holes

    def paste(self, start: int, end: int, holes: list[tuple[int, int]], age: int) -> None:
        self.arenas.put(start, end, age)
        self._ages.append(age)
        self._starts.append(start)
        for hole in holes:
            self.free.release(*hole, self.arenas)

    def renew(self, start: int, age: int) -> None:
        """The arena that starts here is now the newest."""
        arena = self.arenas.at(start)
        assert arena is not None
        self.arenas.set(start, arena[1], 0)
        self._forget(arena[2])
        self.paste(start, arena[1], [], age)

    def _forget(self, age: int) -> None:
        place = bisect_left(self._ages, age)
        del self._ages[place], self._starts[place]

    def by_age(self) -> Iterator[tuple[int, int]]:
        """The age and the start of each arena that there is now."""
        return zip(self._ages[:], self._starts[:], strict=True)

    def idle_pages(self, unit: int) -> list[tuple[int, int]]:
        return [(align_up(start, unit), end & -unit) for start, end in self.free.holding(unit)]
